package workbook

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/bulkhead/bulkhead/internal/source/files/record"
)

// book is a workbook without its sheets' cells.
type book struct {
	outline  *excelize.File
	parts    map[string]*zip.File // by name in lower case
	sheets   []sheet
	strings  []string
	date1904 bool
	formats  map[int]numberFormat // by style
}

type sheet struct {
	name   string
	part   *zip.File
	hidden bool
}

type relationships struct {
	All []struct {
		ID     string `xml:"Id,attr"`
		Type   string `xml:"Type,attr"`
		Target string `xml:"Target,attr"`
	} `xml:"Relationship"`
}

var errNoWorkbook = errors.New("the file is a zip archive, but no .xlsx workbook; unpack it, or save it as .xlsx")

// damaged does not wrap the cause, which may be one that callers take for a file's end.
func damaged(cause error) error {
	if tooLong, ok := errors.AsType[limitError](cause); ok {
		return tooLong.error
	}
	return errors.New("the workbook is damaged or cut short (" + cause.Error() + "); save and send it again")
}

// limitError carries the failure of a limit through the XML decoder.
type limitError struct{ error }

func openBook(from io.ReaderAt, size int64) (*book, error) {
	archive, err := zip.NewReader(from, size)
	if err != nil {
		return nil, damaged(err)
	}
	b := &book{parts: map[string]*zip.File{}, formats: map[int]numberFormat{}}
	for _, part := range archive.File {
		// The zip reader holds each part to the size that it states.
		if n := part.UncompressedSize64; n > record.Large && n/record.MaxExpansion > min(part.CompressedSize64, uint64(size)) {
			return nil, record.ErrExpands
		}
		b.parts[strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))] = part
	}
	top, err := b.related("")
	if err != nil {
		return nil, err
	}
	main := top["officeDocument"]
	if main == nil || !strings.HasSuffix(main.Name, ".xml") {
		return nil, errNoWorkbook
	}
	inner, err := b.related(main.Name)
	if err != nil {
		return nil, err
	}
	if err := b.readOutline(main, inner); err != nil {
		return nil, err
	}
	// Many sheets may name one part, and each is searched for a header.
	var searched uint64
	for _, s := range b.sheets {
		if searched += s.part.UncompressedSize64; searched > record.Large && searched/record.MaxExpansion > uint64(size) {
			return nil, record.ErrExpands
		}
	}
	if part := inner["sharedStrings"]; part != nil {
		if b.strings, err = readStrings(part); err != nil {
			return nil, damaged(err)
		}
	}
	return b, nil
}

// related returns the parts that one refers to, both by id and by the last word of their type.
func (b *book) related(name string) (map[string]*zip.File, error) {
	folder, base := path.Split(strings.ToLower(strings.ReplaceAll(name, `\`, "/")))
	part := b.parts[folder+"_rels/"+base+".rels"]
	if part == nil {
		return nil, errNoWorkbook
	}
	data, err := readSmall(part)
	if err != nil {
		return nil, err
	}
	var list relationships
	if err := xml.Unmarshal(data, &list); err != nil {
		return nil, damaged(err)
	}
	found := map[string]*zip.File{}
	for _, r := range list.All {
		target, absolute := strings.CutPrefix(strings.ToLower(r.Target), "/")
		if !absolute {
			target = path.Join(folder, target)
		}
		found[r.ID], found[path.Base(r.Type)] = b.parts[target], b.parts[target]
	}
	return found, nil
}

func readSmall(part *zip.File) ([]byte, error) {
	if part.UncompressedSize64 > record.MaxBytes {
		return nil, record.TooLong("the workbook's part " + record.Quote(part.Name))
	}
	r, err := part.Open()
	if err != nil {
		return nil, damaged(err)
	}
	data, err := io.ReadAll(r)
	if err = errors.Join(err, r.Close()); err != nil {
		return nil, damaged(err)
	}
	return data, nil
}

const outlineRelationships = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
	`<Relationship Id="r" Target="xl/workbook.xml" Type="` + excelize.SourceRelationshipOfficeDocument + `"/></Relationships>`

// readOutline gives excelize the list of sheets and the styles, and no cells, all of which it would unpack at once.
func (b *book) readOutline(main *zip.File, inner map[string]*zip.File) error {
	contents := map[string][]byte{"_rels/.rels": []byte(outlineRelationships)}
	for name, part := range map[string]*zip.File{"xl/workbook.xml": main, "xl/styles.xml": inner["styles"]} {
		if part == nil {
			continue
		}
		var err error
		if contents[name], err = readSmall(part); err != nil {
			return err
		}
	}
	packed, err := pack(contents)
	if err != nil {
		return err
	}
	if b.outline, err = excelize.OpenReader(packed); err != nil {
		return damaged(err)
	}
	properties, err := b.outline.GetWorkbookProps()
	if err != nil {
		return damaged(err)
	}
	b.date1904 = properties.Date1904 != nil && *properties.Date1904
	for _, s := range b.outline.WorkBook.Sheets.Sheet {
		if inner[s.ID] == nil {
			return damaged(fmt.Errorf("the sheet %s is missing", record.Quote(s.Name)))
		}
		b.sheets = append(b.sheets, sheet{name: s.Name, part: inner[s.ID], hidden: s.State != "" && s.State != "visible"})
	}
	if len(b.sheets) == 0 {
		return errNoWorkbook
	}
	return nil
}

func pack(contents map[string][]byte) (*bytes.Buffer, error) {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, data := range contents {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store})
		if err == nil {
			_, err = w.Write(data)
		}
		if err != nil {
			return nil, err
		}
	}
	return &packed, archive.Close()
}
