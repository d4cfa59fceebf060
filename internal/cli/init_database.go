package cli

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/bulkhead/bulkhead/internal/catalog"
	"github.com/bulkhead/bulkhead/internal/propose"
	"github.com/bulkhead/bulkhead/internal/propose/schema"
)

var (
	databaseURL = regexp.MustCompile(`^(?i:(?:postgres|postgresql|mysql|mariadb)://|sqlite:)`)
	// secretPart errs on the safe side: it finds a password that has a raw / or ? in it, and one among the parameters.
	secretPart   = regexp.MustCompile(`(?is)://.*:.*@|\?.*(?:pass|pwd|secret|token|%)`)
	variableName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
)

func (a *app) proposeDatabase(ctx context.Context, o initOptions) (*propose.Proposal, error) {
	scheme, rest, _ := strings.Cut(o.from, ":")
	scheme = strings.ToLower(scheme) + ":"
	url, source := scheme+rest, &propose.Source{Name: "db", Database: propose.Literal(o.from)}
	var warning string
	switch {
	case scheme == "sqlite:":
		absolute, spelled, err := a.locate(strings.TrimPrefix(rest, "//"))
		if err != nil {
			return nil, err
		}
		url, source.Database = scheme+absolute, scheme+propose.Literal(spelled)
	case secretPart.MatchString(url):
		name, isSet := variableFor(o.from)
		source.Database = "${" + name + "}"
		source.Comments = []string{"The URL has a password, so it is kept out of this file: " + name + " must hold it."}
		if warning = fmt.Sprintf("the URL has a password, so the configuration takes it from the variable %s", name); !isSet {
			warning += fmt.Sprintf("; before a load, run: export %s='the whole URL'", name)
		}
	}
	p, err := schema.Propose(ctx, catalog.Secret(url), source, o.tenant)
	if err == nil && warning != "" {
		p.Warnings = slices.Insert(p.Warnings, 0, warning)
	}
	return p, err
}

// variableFor names the variable that holds a URL already, or else one that holds nothing.
func variableFor(url string) (name string, isSet bool) {
	for _, pair := range slices.Sorted(slices.Values(os.Environ())) {
		if name, value, _ := strings.Cut(pair, "="); value == url && variableName.MatchString(name) {
			return name, true
		}
	}
	name = "DATABASE_URL"
	for n := 2; os.Getenv(name) != ""; n++ {
		name = fmt.Sprintf("DATABASE_URL_%d", n)
	}
	return name, false
}
