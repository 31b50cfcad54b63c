package controller

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/json"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"cacheproxy.dev/cacheproxy/operator/internal/workload"
)

// tree is a JSON object: part of a manifest of any kind, or of its managedFields.
type tree = map[string]any

// stillOwns reports whether the operator still manages every field of what it applied. Whoever
// changes or removes a field takes it from its manager, so this finds drift with no comparing of
// values, which the API server's defaults and admission webhooks would upset.
func stillOwns(live client.Object, wanted *unstructured.Unstructured) bool {
	content := maps.Clone(wanted.Object)
	metadata, _ := content["metadata"].(tree)
	content["metadata"] = without(maps.Clone(metadata), "name", "namespace")
	for _, entry := range live.GetManagedFields() {
		if entry.Manager == workload.Manager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			var managed tree
			return json.Unmarshal(entry.FieldsV1.GetRawBytes(), &managed) == nil && covers(managed, without(content, "apiVersion", "kind"))
		}
	}
	return false
}

// without drops the fields that identify an object, which no one manages.
func without(object tree, keys ...string) tree {
	for _, key := range keys {
		delete(object, key)
	}
	return object
}

// covers walks a value and its managed fields together. Those name a field "f:NAME" and a list's
// item "k:KEYS", and are empty for a value that is managed whole.
func covers(managed tree, value any) bool {
	if len(managed) == 0 {
		return true
	}
	switch value := value.(type) {
	case tree:
		for name, field := range value {
			if inner, found := managed["f:"+name].(tree); !found || !covers(inner, field) {
				return false
			}
		}
	case []any:
		for _, item := range value {
			if inner, found := managedItem(managed, item); !found || !covers(inner, item) {
				return false
			}
		}
	}
	return true
}

func managedItem(managed tree, item any) (tree, bool) {
	fields, _ := item.(tree)
	for name, inner := range managed {
		var keys tree
		encoded, isItem := strings.CutPrefix(name, "k:")
		matches := isItem && json.Unmarshal([]byte(encoded), &keys) == nil
		for key, value := range keys {
			matches = matches && fields[key] == value
		}
		if matches {
			inner, found := inner.(tree)
			return inner, found
		}
	}
	return nil, false
}

// removeStrayPorts undoes an edit that added a port to the clients' Service or renumbered one.
// Applying cannot: it keeps the list items that others manage.
func (p *pass) removeStrayPorts(ctx context.Context, built *corev1ac.ServiceApplyConfiguration) error {
	stray := func(live corev1.ServicePort) bool {
		return !slices.ContainsFunc(built.Spec.Ports, func(port corev1ac.ServicePortApplyConfiguration) bool {
			return *port.Port == live.Port && *port.Protocol == live.Protocol
		})
	}
	if !slices.ContainsFunc(p.service.Spec.Ports, stray) || !wasApplied(p.service, p.prepare(built)) {
		return nil
	}
	patch := client.MergeFromWithOptions(p.service.DeepCopy(), client.MergeFromWithOptimisticLock{})
	p.service.Spec.Ports = nil
	if err := json.Unmarshal(encode(built.Spec.Ports), &p.service.Spec.Ports); err != nil {
		return err
	}
	if err := p.client.Patch(ctx, p.service, patch); err != nil {
		return err
	}
	// The patch must not remain a manager of the ports, or the next spec could not replace them.
	patch = client.MergeFrom(p.service.DeepCopy())
	p.service.ManagedFields = slices.DeleteFunc(p.service.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
		return entry.Manager == workload.Manager && entry.Operation == metav1.ManagedFieldsOperationUpdate
	})
	return p.client.Patch(ctx, p.service, patch)
}
