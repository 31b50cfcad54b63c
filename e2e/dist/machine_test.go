//go:build e2e

package dist_test

import (
	"crypto/rand"
	"debug/elf"
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/e2e/harness"
)

const (
	origin = "127.0.0.1:18001"
	sim    = "bin/image/cacheproxy-sim"
)

// unpack leaves the admin in the archive's directory, with its spec set to the simulated origin.
func unpack(t *testing.T, engine string) admin {
	t.Helper()
	a := newAdmin(t)
	a.run(a.manual("Without Kubernetes"))
	a.dir = filepath.Join(a.dir, "cacheproxy-"+programVersion(t)+"-linux-amd64")

	var document map[string]any
	must(t, yaml.Unmarshal([]byte(readFile(t, a.dir+"/config/cacheproxy.yaml")), &document))
	spec := document["spec"].(map[string]any)
	origins := map[string]any{"origins": []any{map[string]any{"url": "http://" + origin}}}
	spec["engine"], spec["cvmfs"], spec["frontier"] = engine, origins, origins
	edited, err := yaml.Marshal(document)
	must(t, err)
	a.write("config/cacheproxy.yaml", string(edited))
	return a
}

// machine is a cache outside Kubernetes, as the commands that work it.
type machine struct {
	sim, cacheproxy, restart string
	// spec is the file to edit, under the shell that reaches it.
	shell, spec string
}

// use reads through a cache, edits its spec as it runs, and restarts it.
func (a admin) use(m machine, engine string) {
	a.Helper()
	read := func(service, outcomes string) {
		a.Helper()
		a.run(m.sim + " read " + service + " http://127.0.0.1:6081 " + outcomes)
	}
	originReads := func() int {
		a.Helper()
		answer := a.run(m.sim + " get http://" + origin + "/served | grep '^{'")
		var served struct{ Objects int }
		must(a.T, json.Unmarshal([]byte(answer), &served))
		return served.Objects
	}
	read("cvmfs", "miss hit")
	read("frontier", "miss hit")
	wantTexts(a.T, strings.ToLower(a.run(m.cacheproxy+" status")), "cacheproxy "+programVersion(a.T), strings.ToLower(engine))

	// Varnish compiles a new ACL, and Squid reads its configuration again.
	for _, edit := range []struct{ sed, status string }{
		{`/^spec:/a\  access: {clients: [192.0.2.1]}`, "403"},
		{`/^  access:/d`, "200"},
	} {
		a.run(m.shell + " sed --in-place '" + edit.sed + "' " + m.spec)
		harness.Eventually(a, "the edit makes the answer "+edit.status, func() bool {
			answer, _ := a.try(m.sim + " get http://127.0.0.1:6081/cvmfs/test.example.org/.cvmfspublished")
			return strings.HasPrefix(answer, "HTTP/1.1 "+edit.status)
		})
	}

	before := originReads()
	a.run(m.restart)
	read("cvmfs", "any")
	if after := originReads(); before == 0 || after != before {
		a.Errorf("the origin had %d reads before a restart and %d after, so the disk tier did not serve", before, after)
	}
}

func TestTheUnitRunsEachEngineConfined(t *testing.T) {
	newAdmin(t).run(`docker load --input "$CHECKOUT/bin/cacheproxy-systemd.tar"`)
	for _, engine := range []string{"Varnish", "Squid"} {
		t.Run(engine, func(t *testing.T) {
			a := unpack(t, engine)
			id := a.run(`docker run --detach --network none --cgroupns private --cap-add SYS_ADMIN --security-opt apparmor=unconfined \
				--sysctl net.ipv4.ip_unprivileged_port_start=1024 --tmpfs /run --tmpfs /run/lock localhost/cacheproxy-systemd:latest`)
			inside := "docker exec --workdir /release " + id + " "
			a.later("docker logs " + id + "; " + inside + "journalctl --unit cacheproxy --lines 30 || true; docker rm --force " + id)
			a.write("install.sh", a.manual("systemd"))
			a.run("docker cp . " + id + `:/release; docker cp "$CHECKOUT"/` + sim + " " + id + ":/sim")
			harness.Eventually(t, "systemd is up", func() bool {
				_, err := a.try(inside + "systemctl is-active basic.target")
				return err == nil
			})
			a.run(inside + "systemd-run /sim origin " + origin)
			a.run(inside + "sh -e install.sh")
			if complaints := a.run(inside + "systemd-analyze verify cacheproxy.service"); complaints != "" {
				t.Error(complaints)
			}

			a.use(machine{
				sim: inside + "/sim", cacheproxy: inside + "cacheproxy", restart: inside + "systemctl restart cacheproxy",
				shell: inside, spec: "/etc/cacheproxy/cacheproxy.yaml",
			}, engine)

			// systemd skips what a container does not let it do, so see that the confinement is there.
			process := "/proc/" + a.run(inside+"systemctl show --value --property MainPID cacheproxy")
			wantTexts(t, a.run(inside+"cat "+process+"/status"), "NoNewPrivs:\t1", "CapBnd:\t0000000000000000", "Umask:\t0077")
			wantTexts(t, a.run(inside+"cat "+process+"/mounts"), " / overlay ro,")
			t.Log(a.run(inside + "systemd-analyze security --threshold 20 cacheproxy | tail -n 1"))

			a.write("flags.conf", "[Service]\nEnvironment=\"FLAGS=--listen :80\"\nCapabilityBoundingSet=CAP_NET_BIND_SERVICE\nAmbientCapabilities=CAP_NET_BIND_SERVICE\n")
			a.run("docker exec --interactive " + id + " systemctl edit --stdin cacheproxy <flags.conf")
			a.run(inside + "systemctl restart cacheproxy; " + inside + "/sim read frontier http://127.0.0.1:80 miss hit")

			a.run(inside + "systemctl stop cacheproxy")
			wantTexts(t, a.run(inside+"systemctl show --property Result,NRestarts,ExecMainStatus cacheproxy"), "Result=success", "NRestarts=0", "ExecMainStatus=0")
		})
	}
}

// withDocker unpacks the archive, loads an image, and starts the origin on the engine's network.
// It returns a name that nobody's own container or volume has.
func withDocker(t *testing.T, engine, image string) (a admin, name string) {
	t.Helper()
	a = unpack(t, engine)
	a.run("docker load --input " + a.download(image))
	server := exec.CommandContext(t.Context(), root+sim, "origin", origin)
	must(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() })
	return a, "cacheproxy-test-" + strings.ToLower(rand.Text())
}

// container is a cache on the engine's own network, inside which a command runs after a prefix.
func container(prefix, restart string) machine {
	return machine{sim: `"$CHECKOUT"/` + sim, cacheproxy: prefix + " cacheproxy", restart: restart, spec: "config/cacheproxy.yaml"}
}

func TestComposeRunsEachEngine(t *testing.T) {
	for engine, image := range map[string]string{"Varnish": "cacheproxy", "Squid": "cacheproxy-squid"} {
		t.Run(engine, func(t *testing.T) {
			a, name := withDocker(t, engine, image)
			a.env = append(a.env, "COMPOSE_PROJECT_NAME="+name, "DOCKER_CONFIG="+a.dir+"/.docker")
			a.run(`mkdir -p .docker/cli-plugins; ln -s "$CHECKOUT/bin/docker-compose" .docker/cli-plugins; sed --in-place s/cacheproxy:/` + image + ":/ .env")
			a.later("docker compose logs; docker compose down --volumes")
			a.run(a.manual("Compose"))
			a.use(container("docker compose exec -T cacheproxy", "docker compose down; "+a.manual("Compose")), engine)
		})
	}
}

func TestDockerRunAsInTheManual(t *testing.T) {
	a, name := withDocker(t, "Varnish", "cacheproxy")
	start := strings.NewReplacer("--name cacheproxy", "--name "+name, "--volume cacheproxy:", "--volume "+name+":").Replace(a.manual("docker run"))
	a.later("docker logs " + name + "; docker rm --force " + name + "; docker volume rm " + name)
	a.run(start)
	a.use(container("docker exec "+name, "docker stop "+name+"; docker rm "+name+"\n"+start), "Varnish")
}

func TestEachProgramIsStaticAndComesWithItsLicences(t *testing.T) {
	for arch, want := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		a := newAdmin(t)
		a.run(`curl --fail "$RELEASE/cacheproxy-$VERSION-linux-` + arch + `.tar.gz" | tar -xz --strip-components 1`)
		program, err := elf.Open(a.dir + "/cacheproxy")
		must(t, err)
		dynamic := slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
		if program.Machine != want || dynamic {
			t.Errorf("the program for %s is for %s, and dynamic: %t", arch, program.Machine, dynamic)
		}
		must(t, program.Close())
		a.run("grep --quiet 'Apache License' LICENSE; grep --quiet k8s.io/apimachinery THIRD-PARTY-LICENSES")
	}
}

func TestChecksumsCoverEveryFile(t *testing.T) {
	newAdmin(t).run(`cd "$CHECKOUT/dist"; GLOBIGNORE=SHA256SUMS; sha256sum -- * | sort | diff - <(sort SHA256SUMS)`)
}

func TestACloneRunsTheDemo(t *testing.T) {
	wantTexts(t, newAdmin(t).run(`git clone --quiet "file://$CHECKOUT" clone; make --directory clone run`), "objects", "queries", "all intact")
}
