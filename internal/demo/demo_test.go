package demo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var today = time.Date(2024, 1, 31, 9, 0, 0, 0, time.UTC)

func TestTheSecondDayOnlyAddsRowsButForItsFaults(t *testing.T) {
	p := &Project{today: today}
	second := p.files(secondDay)
	var rewritten []string
	for path, text := range p.files(firstDay) {
		if !strings.HasPrefix(second[path], text) {
			rewritten = append(rewritten, path)
		}
	}
	slices.Sort(rewritten)
	if want := []string{"incoming/HEI21/exam.csv", "incoming/HEI7/student.csv"}; !slices.Equal(rewritten, want) {
		t.Errorf("rewritten: %v, want %v", rewritten, want)
	}
}

func TestOnlyItsOwnFilesAreReplaced(t *testing.T) {
	for _, c := range []struct {
		name, file     string
		demo, occupied bool
	}{
		{"another project", "bulkhead.yaml", false, true},
		{"a demo with someone's data", "incoming/HEI1/mine.csv", true, true},
		{"a demo with someone's notes", "notes.txt", true, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			folder := t.TempDir()
			if c.demo {
				if _, err := Create(folder, today); err != nil {
					t.Fatal(err)
				}
			}
			path := filepath.Join(folder, c.file)
			if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
				t.Fatal(err)
			}
			_, err := Create(folder, today)
			if _, occupied := errors.AsType[*OccupiedError](err); occupied != c.occupied || !occupied && err != nil {
				t.Errorf("got %v", err)
			}
			if text, _ := os.ReadFile(path); string(text) != "mine" {
				t.Errorf("%s now holds %.20q", c.file, text)
			}
		})
	}
}
