package refresh

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestTheRegistryIsBoundedAndSurvives(t *testing.T) {
	r, _ := NewRegistry(nil)
	stored := map[string]string{}
	save := func(documents map[string]string) error {
		maps.Copy(stored, documents)
		maps.DeleteFunc(stored, func(_, body string) bool { return body == "" })
		return nil
	}
	shape := func(i int) string { return strings.Repeat("é", maxShapeBytes) + fmt.Sprint(i) }
	for i := range MaxQueries + 10 {
		r.started(Query{Shape: shape(i), Tables: []string{"sale"}, Arrived: time.Unix(int64(i+1), 0)}, Outcome{Decision: Fresh})
		if i <= MaxPins {
			if err := r.Pin(ID(shape(i)), policy(t, "freshness=5s")); (err != nil) != (i == MaxPins) {
				t.Fatalf("pin %d: %v", i, err)
			}
		}
		if i == MaxQueries-1 {
			_ = r.Save(save)
		}
	}
	if r.Save(func(map[string]string) error { return errors.New("disk full") }) == nil || r.Save(save) != nil {
		t.Fatal("the errors of saving are mixed up")
	}
	again, err := NewRegistry(stored)
	if err != nil || len(stored) != MaxQueries || !reflect.DeepEqual(again.List(), r.List()) {
		t.Fatalf("%d queries came back, or not as they were: %v", len(stored), err)
	}
	for i, want := range map[int]bool{0: true, MaxPins: false, MaxPins + 9: false, MaxPins + 10: true} {
		if body := stored[ID(shape(i))]; (body != "") != want || len(body) > 2*maxShapeBytes {
			t.Errorf("query %d is stored in %d bytes", i, len(body))
		}
	}
}
