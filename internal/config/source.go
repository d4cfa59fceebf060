package config

import (
	"slices"
	"time"

	"github.com/bulkhead/bulkhead/internal/catalog"
)

const defaultSettle = 2 * time.Second

var (
	meantFiles = map[string]string{"path": "files", "folder": "files", "dir": "files", "directory": "files", "separator": "delimiter"}
	sourceKeys = keys{
		of:          "a source",
		known:       slices.Concat([]string{"files", "tenant_column", "tenants", "settle"}, settingKeys),
		meant:       meantFiles,
		unsupported: []string{"database"},
	}
	tenantKeys = keys{
		of:          "a tenant",
		known:       slices.Concat([]string{"files"}, settingKeys),
		meant:       meantFiles,
		unsupported: []string{"database"},
	}
)

// sourceDraft is a source with what its tables need to know of it.
type sourceDraft struct {
	*catalog.Source
	tenantFolders   bool // some tenant has files of its own
	tenantDocuments bool // some tenant has format: document
}

func (r *reader) source(e entry) *sourceDraft {
	f := r.fields(e.value, sourceKeys)
	s := &sourceDraft{Source: &catalog.Source{
		Name:     e.key.text,
		Folder:   r.path(f.get("files"), "a source at a URL"),
		Settings: r.settings(f).Over(catalog.Settings{Nulls: []string{""}}),
		Settle:   r.duration(f.get("settle"), defaultSettle),
		At:       e.key.at,
	}}
	f.at = e.key.at
	if f.get("tenants") == nil && f.get("tenant_column") == nil {
		r.require(f, "files", "files: incoming")
		return s
	}
	s.TenantColumn, _ = r.text(r.require(f, "tenant_column", "tenant_column: institution"))
	tenants, _ := r.entries(r.require(f, "tenants", "tenants: {HEI1: {files: drop/hei1}}"))
	for _, tenant := range tenants {
		r.tenant(s, tenant, f.get("files") != nil || f.unsure)
	}
	return s
}

// tenant reads a tenant. Its name is a value of a column, so case tells two apart.
func (r *reader) tenant(s *sourceDraft, e entry, sharedFolder bool) {
	r.name(e.key, "tenant")
	r.refuseReservedFragment(e.key, "tenant")
	f := r.fields(e.value, tenantKeys)
	if f.get("files") == nil && !sharedFolder && !f.unsure {
		r.errorf(e.key.at, "tenant %s has no folder; give it files, or give the source files", quote(e.key.text))
	}
	tenant := catalog.Tenant{Name: e.key.text, Folder: r.path(f.get("files"), "a source at a URL"), Settings: r.settings(f)}
	s.Tenants = append(s.Tenants, tenant)
	s.tenantFolders = s.tenantFolders || tenant.Folder != ""
	s.tenantDocuments = s.tenantDocuments || tenant.Settings.Format == catalog.FormatDocument
}

func (r *reader) refuseReservedFragment(key *node, what string) {
	if key.text == catalog.All || key.text == catalog.None {
		r.errorf(key.at, "a %s cannot be named %s, which is a built-in fragment; choose another name", what, key.text)
	}
}
