package object

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/coredns-activegroups/internal/wording"
)

// mostMisplaced bounds what is kept of one record's slips.
const mostMisplaced = 4

// settingAnnotations are those that people write.
var settingAnnotations = []string{DrainAnnotation, PriorityAnnotation}

// noteMisplacedSettings refuses what was meant as one of our annotations, and would otherwise do nothing without a word.
func (w *recordWire) noteMisplacedSettings(record *Record) {
	for _, name := range settingAnnotations {
		if _, isLabel := w.Metadata.Labels[name]; isLabel {
			refuseAnnotation(record, name, errors.New("it is a label; did you mean `kubectl annotate`?"))
		}
		if w.Metadata.Annotations[name] != "" && record.Authoritative {
			refuseAnnotation(record, name, errors.New("this is an authoritative record; did you mean the source record?"))
		}
	}
	var misspelt []string
	for name := range maps.Keys(w.Metadata.Annotations) {
		if isMeantForUs(name) {
			misspelt = append(misspelt, name)
		}
	}
	slices.Sort(misspelt)
	for _, name := range misspelt[:min(len(misspelt), mostMisplaced)] {
		if meant := annotationMeantBy(name); meant != "" {
			refuseAnnotation(record, name, fmt.Errorf("there is no such annotation; did you mean %s?", meant))
		}
	}
}

// isMeantForUs finds the names that have our prefix in some form, and are none of ours. It is cheap, because every annotation passes through it.
func isMeantForUs(name string) bool {
	if name == NudgeAnnotation || slices.Contains(settingAnnotations, name) || len(name) > MaxNameBytes {
		return false
	}
	lower := strings.ToLower(name)
	return strings.HasPrefix(lower, "activ") || strings.Contains(lower, "activegroup") || strings.Contains(lower, "active-group")
}

// annotationMeantBy returns the annotation that a name probably stands for, or "".
func annotationMeantBy(name string) string {
	if nearest := wording.Nearest(name, settingAnnotations); len(nearest) > 0 {
		return nearest[0]
	}
	lower := strings.ToLower(name)
	for _, annotation := range settingAnnotations {
		_, word, _ := strings.Cut(annotation, "/")
		if strings.Contains(lower, "group") && strings.Contains(lower, word) {
			return annotation
		}
	}
	return ""
}
