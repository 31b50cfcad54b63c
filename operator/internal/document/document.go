// Package document reads a CacheProxy from a file, and refuses what an API server would.
package document

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/operator/api/v1alpha1"
)

// MaxSize is the largest file that is read, and the most that a compressed one may hold. It leaves
// 800 bytes for each of a gateway's 5,000 routes.
const MaxSize = 4 << 20

// Revision identifies a file's content, in a pod's /status and in a CacheProxy's status.
func Revision(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:6])
}

// ReadFile reads a file of at most MaxSize bytes.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return readAll(path, file, info.Size())
}

func readAll(name string, source io.Reader, expected int64) ([]byte, error) {
	content := bytes.NewBuffer(make([]byte, 0, min(expected, MaxSize)+bytes.MinRead))
	_, err := content.ReadFrom(io.LimitReader(source, MaxSize+1))
	if content.Len() > MaxSize {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, MaxSize>>20)
	}
	return content.Bytes(), err
}

// unpack undoes gzip, by which a large gateway fits in a ConfigMap.
func unpack(content []byte) ([]byte, error) {
	if !bytes.HasPrefix(content, []byte{0x1f, 0x8b}) {
		return content, nil
	}
	reader, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = readAll("what it holds", reader, int64(len(content)))
	}
	if err != nil {
		return nil, fmt.Errorf("unpacking the file: %w", err)
	}
	return content, nil
}

// Parse returns the one CacheProxy in a YAML or JSON file, validated and with the CRD's defaults.
// The file may be compressed with gzip. Objects of other kinds are passed over.
func Parse(content []byte) (*v1alpha1.CacheProxy, error) {
	return ParseWithWarnings(content, func(error) {})
}

// ParseStrict is Parse, except that warnings are errors. It rejects what an API server would not create.
func ParseStrict(content []byte) (*v1alpha1.CacheProxy, error) {
	var warnings error
	cache, err := ParseWithWarnings(content, func(warning error) { warnings = errors.Join(warnings, warning) })
	if err := errors.Join(warnings, err); err != nil {
		return nil, err
	}
	return cache, nil
}

// ParseWithWarnings is Parse, and calls warn with the probable mistakes that must not stop a
// running cache: features that are set to null, and address entries that have no effect.
func ParseWithWarnings(content []byte, warn func(error)) (*v1alpha1.CacheProxy, error) {
	content, err := unpack(content)
	if err != nil {
		return nil, err
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	if err != nil {
		return nil, err
	}
	cache, err := parseText(text, warn)
	if err != nil {
		return nil, addCause(truncateError(err), text)
	}
	if err := CheckAddressLists(&cache.Spec); err != nil {
		warn(err)
	}
	return cache, nil
}

func parseText(text []byte, warn func(error)) (*v1alpha1.CacheProxy, error) {
	roots, err := decodeWithinLimits(text)
	if err != nil {
		return nil, err
	}
	if err := checkTyping(text, roots, warn); err != nil {
		return nil, err
	}
	found, err := cacheProxiesIn(text)
	if err != nil {
		return nil, err
	}
	if len(found) != 1 {
		return nil, fmt.Errorf("the file must hold one object with `kind: %s`, and holds %d", v1alpha1.Kind, len(found))
	}
	return admit(found[0])
}

// ParseFallbacks returns the varnish blocks in a YAML list. It does not validate them.
func ParseFallbacks(content []byte) (blocks []v1alpha1.Varnish, err error) {
	if _, err = decodeWithinLimits(content); err == nil {
		err = yaml.UnmarshalStrict(content, &blocks)
	}
	return blocks, truncateError(err)
}

// kindList is the kind in which `kubectl get` wraps objects.
const kindList = "List"

// cacheProxiesIn converts YAML to JSON as kubectl does.
func cacheProxiesIn(text []byte) (found []json.RawMessage, err error) {
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(bytes.NewReader(text))); ; {
		part, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return found, nil
		} else if err != nil {
			return nil, err
		}
		object, err := yaml.YAMLToJSONStrict(part)
		if err != nil {
			return nil, err
		}
		found = appendCacheProxies(found, object)
	}
}

func appendCacheProxies(found []json.RawMessage, object json.RawMessage) []json.RawMessage {
	var head struct {
		Kind  string            `json:"kind"`
		Items []json.RawMessage `json:"items"`
	}
	// What has another shape is not ours.
	_ = json.Unmarshal(object, &head)
	switch head.Kind {
	case v1alpha1.Kind:
		found = append(found, object)
	case kindList:
		for _, item := range head.Items {
			var meta metav1.TypeMeta
			if json.Unmarshal(item, &meta) == nil && meta.Kind == v1alpha1.Kind {
				found = append(found, item)
			}
		}
	}
	return found
}
