// Package crd embeds the CacheProxy CRD, so that files are validated by the API server's own rules.
package crd

import _ "embed"

// YAML is the generated CustomResourceDefinition.
//
//go:embed bases/cacheproxy.dev_cacheproxies.yaml
var YAML []byte
