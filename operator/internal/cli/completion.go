package cli

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
)

// AsInvoked fits the root command to the name that the program was run by. kubectl runs a plugin
// as kubectl-NAME, and asks kubectl_complete-NAME for its completions.
func AsInvoked(root *cobra.Command, argv []string) {
	switch filepath.Base(argv[0]) {
	case "kubectl-cacheproxy":
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl cacheproxy"}
	case "kubectl_complete-cacheproxy":
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, argv[1:]...))
	}
}

func isPlugin(command *cobra.Command) bool {
	return command.Root().Annotations[cobra.CommandDisplayNameAnnotation] != ""
}

func (o *options) addCompletions(command *cobra.Command) {
	command.ValidArgsFunction = func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 || !o.inCluster() {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return completeFrom(o.cacheNames)(command, args, typed)
	}
	// The flags are parsed after this, so each function must read o.kubectl when it is called.
	cobra.CheckErr(errors.Join(
		command.RegisterFlagCompletionFunc("namespace", completeFrom(func(ctx context.Context) ([]string, error) { return o.kubectl.Namespaces(ctx) })),
		command.RegisterFlagCompletionFunc("context", completeFrom(func(ctx context.Context) ([]string, error) { return o.kubectl.Contexts(ctx) })),
		command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{string(formatText), string(formatJSON)}, cobra.ShellCompDirectiveNoFileComp)),
		command.MarkFlagDirname("state-dir"),
	))
}

func (o *options) cacheNames(ctx context.Context) ([]string, error) {
	caches, err := o.kubectl.Caches(ctx)
	names := make([]string, len(caches))
	for i, cache := range caches {
		names[i] = cache.Name
	}
	return names, err
}

func completeFrom(list func(context.Context) ([]string, error)) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, _ string) ([]string, cobra.ShellCompDirective) {
		ctx, cancel := within(command.Context(), 10*time.Second)
		defer cancel()
		names, err := list(ctx)
		if err != nil {
			cobra.CompErrorln(printable(err.Error()))
		}
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}
