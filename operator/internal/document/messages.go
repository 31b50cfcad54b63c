package document

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// An error goes into logs, /status and conditions, so its size does not grow with the file's.
const (
	maxProblemCount = 20
	maxLineLength   = 600
)

// truncateError limits an error to maxProblemCount lines of maxLineLength bytes.
func truncateError(err error) error {
	if err == nil {
		return nil
	}
	lines := strings.SplitN(err.Error(), "\n", maxProblemCount+1)
	if len(lines) > maxProblemCount {
		lines[maxProblemCount] = fmt.Sprintf("further errors are omitted after these %d lines", maxProblemCount)
	}
	for index, line := range lines {
		if len(line) > maxLineLength {
			// The field is at the start of a line, and the reason at its end.
			lines[index] = strings.ToValidUTF8(line[:maxLineLength/2]+"..."+line[len(line)-maxLineLength/2:], "")
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}

// describe puts each problem on a line of its own, in a steady order.
func describe(problems field.ErrorList) error {
	var lines []string
	// A value of a wrong type causes several problems, of which only the first about its type is shown.
	typeProblems := map[string]*field.Error{}
	for _, problem := range slices.Backward(problems) {
		if wrongType.MatchString(problem.Detail) {
			typeProblems[problem.Field] = problem
		}
	}
	for _, problem := range problems {
		lines = append(lines, inPlainWords(cmp.Or(typeProblems[problem.Field], problem)))
	}
	slices.Sort(lines)
	var errs []error
	for _, line := range slices.Compact(lines) {
		errs = append(errs, errors.New(line))
	}
	return errors.Join(errs...)
}

var (
	wrongType = regexp.MustCompile(`^must be of type ([a-z,]+): "([a-z]+)"$`)

	typeNames = map[string]string{
		"string": "text", "integer": "a whole number", "number": "a fraction", "boolean": "true or false",
		"array": "a list", "object": "a block of fields", "null": "empty", "integer,string": "a whole number or text",
	}
)

// inPlainWords rewords the OpenAPI errors that typing slips cause.
func inPlainWords(problem *field.Error) string {
	switch types := wrongType.FindStringSubmatch(problem.Detail); {
	case types != nil:
		return describeType(problem.Field, types[1], types[2])
	case strings.Contains(problem.Detail, "must be of type integer with format"):
		return problem.Field + ": the number is out of range"
	case strings.Contains(problem.Detail, "[KMGTPE]i"):
		return fmt.Sprintf("%s: %q is not a quantity: write it as 512Mi, 8Gi or 2G, with no space and no B", problem.Field, problem.BadValue)
	case problem.Field == (*field.Path)(nil).String():
		return problem.Detail
	}
	return problem.Error()
}

func describeType(path, wanted, found string) string {
	line := fmt.Sprintf("%s: must be %s, not %s", path, typeNames[wanted], typeNames[found])
	switch scalar := found != "array" && found != "object" && found != "null"; {
	case wanted == "array" && scalar:
		return line + ": put it in [ ]"
	case strings.HasSuffix(wanted, "string") && scalar:
		return line + ": put it in quotes"
	case found == "string" && wanted != "object":
		return line + ": write it without quotes"
	}
	return line
}
