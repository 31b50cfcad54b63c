package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize does not bound the memory that parsing takes: a node of two bytes takes hundreds, and each
// alias becomes a copy of its anchor. The largest gateway has 5,000 routes of under 60 nodes each.
const (
	maxIndicatorCount = 300_000
	maxNodeCount      = 2 * maxIndicatorCount
	maxExpandedBytes  = 2 * MaxSize
)

// maxEntryCount bounds each list and mapping. Kubernetes' own types have no maxItems, and a CEL rule
// takes time quadratic in the length of its list.
const maxEntryCount = 10_000

// decodeWithinLimits returns the root node of each YAML document, unless the text is too large to
// convert to JSON.
func decodeWithinLimits(text []byte) ([]*yaml.Node, error) {
	if countIndicators(text) > maxIndicatorCount {
		return nil, fmt.Errorf("the file exceeds the limit of %d keys and list items", maxIndicatorCount)
	}
	var roots []*yaml.Node
	size := expandedSize{openAnchors: map[*yaml.Node]bool{}}
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var node yaml.Node
		if err := decoder.Decode(&node); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, err
		}
		if err := size.addNode(&node); err != nil {
			return nil, err
		}
		roots = append(roots, node.Content[0])
	}
}

// countIndicators counts the characters that can start a key, a list item or a tag. The parser has
// no limit of its own, and creates at most two nodes for each.
func countIndicators(text []byte) (count int) {
	for index, character := range text {
		switch character {
		case ',', '[', '{', '!':
			count++
		case '-', ':', '?':
			// Only before white space, some of which is not ASCII.
			if index+1 < len(text) && (text[index+1] <= ' ' || text[index+1] > '~') {
				count++
			}
		}
	}
	return count
}

// expandedSize is the size of documents after each alias is replaced by its anchor.
type expandedSize struct {
	nodeCount, byteCount int
	openAnchors          map[*yaml.Node]bool // those whose content is being added
	keys                 []string            // the path of the current node
}

func (s *expandedSize) addNode(node *yaml.Node) error {
	if s.openAnchors[node.Alias] {
		return fmt.Errorf("line %d: the alias *%s is inside its own anchor", node.Line, node.Value)
	}
	node = resolveAlias(node)
	s.nodeCount++
	s.byteCount += len(node.Value)
	if s.nodeCount > maxNodeCount || s.byteCount > maxExpandedBytes {
		return fmt.Errorf("with its aliases expanded, the file exceeds the limit of %d keys and values or %d MiB", maxNodeCount, maxExpandedBytes>>20)
	}
	entryCount, unit := len(node.Content), "items"
	if node.Kind == yaml.MappingNode {
		entryCount, unit = entryCount/2, "keys"
	}
	if entryCount > maxEntryCount {
		return newLineError(node, cmp.Or(strings.Join(s.keys, "."), "the document"), fmt.Sprintf("has too many %s: %d", unit, entryCount))
	}
	if node.Anchor != "" {
		s.openAnchors[node] = true
		defer delete(s.openAnchors, node)
	}
	depth := len(s.keys)
	for index, child := range node.Content {
		if node.Kind == yaml.MappingNode && index%2 == 1 {
			s.keys = append(s.keys, node.Content[index-1].Value)
		}
		if err := s.addNode(child); err != nil {
			return err
		}
		s.keys = s.keys[:depth]
	}
	return nil
}
