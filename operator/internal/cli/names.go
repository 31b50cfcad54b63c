package cli

import "cacheproxy.dev/cacheproxy/operator/internal/cli/doctor"

// checkNames checks the values of --repository and --servlet.
func checkNames(repositories, servlets []string) error {
	for _, name := range repositories {
		if err := doctor.CheckRepository(name); err != nil {
			return err
		}
	}
	for _, name := range servlets {
		if err := doctor.CheckServlet(name); err != nil {
			return err
		}
	}
	return nil
}

// nameFlags passes them on to a pod.
func nameFlags(repositories, servlets []string) (flags []string) {
	for _, name := range repositories {
		flags = append(flags, "--repository="+name)
	}
	for _, name := range servlets {
		flags = append(flags, "--servlet="+name)
	}
	return flags
}
