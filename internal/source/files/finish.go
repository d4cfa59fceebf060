package files

import (
	"encoding/json"
	"fmt"
	"maps"

	"github.com/bulkhead/bulkhead/internal/source"
	"github.com/bulkhead/bulkhead/internal/source/files/record"
	"github.com/bulkhead/bulkhead/internal/source/files/text"
)

const fallbackNotice = "the file is not UTF-8, so it was read as Windows-1252; if its letters look wrong, set encoding"

// Finish checks that the rows given were read rightly, and from one version of the file.
func (r *reader) Finish() (source.Receipt, error) {
	if r.err != nil {
		return source.Receipt{}, r.err
	}
	if err := r.checkUnchanged(); err != nil {
		return source.Receipt{}, err
	}
	summary, err := r.decoding.Summary()
	if err != nil {
		return source.Receipt{}, err
	}
	found, err := r.detector.conclude(r.ctx, r.places(summary))
	if err != nil {
		return source.Receipt{}, err
	}
	receipt := r.receipt(summary, found)
	u := r.unit
	m := mark{
		Version: markVersion, Stamp: r.file.stamp.text(u.profile.digest), Settings: u.profile.digest,
		Learnt: found.learnt, Used: found.used, Firm: found.firm, Resume: r.resumeAt(summary.End),
	}
	if u.appends() {
		m.Trace = r.trace()
	}
	if len(m.Learnt)+len(m.Firm) > 0 {
		m.Owner, m.Style = u.owner(), r.decoding.style()
	}
	if m.Resume != nil {
		m.Resume.Detected = receipt.Detected
		if m.Resume.Taken {
			receipt.OpenLine = m.Resume.Line
		}
	}
	if end := summary.End; end != nil && len(end.Rest) > 0 && !end.HasRow && r.growth.LeaveOpen {
		m.Stamp += leftSuffix
	}
	receipt.Mark, err = json.Marshal(m)
	return receipt, err
}

// places words where a column's value on some line is.
func (r *reader) places(summary record.Summary) func(column int, line int64) string {
	return func(column int, line int64) string {
		switch f := r.plan.columns[column]; {
		case summary.Sheet == "":
			return fmt.Sprintf("on line %d", line)
		case f < len(summary.Letters):
			return fmt.Sprintf("in the cell %s%d of the sheet %s", summary.Letters[f], line, record.Quote(summary.Sheet))
		default:
			return fmt.Sprintf("in row %d of the sheet %s", line, record.Quote(summary.Sheet))
		}
	}
}

func (r *reader) receipt(summary record.Summary, found findings) source.Receipt {
	u := r.unit
	receipt := source.Receipt{
		Sheet: summary.Sheet, Ignored: summary.Ignored,
		Detected: map[string]string{}, Notices: append(summary.Notices, found.notices...),
	}
	if u.resume != nil {
		maps.Copy(receipt.Detected, u.resume.Detected)
	}
	maps.Copy(receipt.Detected, summary.Detected)
	maps.Copy(receipt.Detected, found.detected)
	if name := r.decoding.encoding.Name; name != "" && u.profile.Encoding == "" {
		receipt.Detected["encoding"] = name
		if u.fallback && name == text.Fallback {
			receipt.Notices = append(receipt.Notices, fallbackNotice)
		}
	}
	if summary.Sheet != "" {
		receipt.Cells = map[string]string{}
		for i, f := range r.plan.columns {
			if f >= 0 && f < len(summary.Letters) && summary.Letters[f] != "" {
				receipt.Cells[u.source.table.Columns[i].Name] = summary.Letters[f]
			}
		}
	}
	return receipt
}

// resumeAt finds the end of the complete rows in the file's own bytes. It returns nil if the file cannot grow.
func (r *reader) resumeAt(end *record.End) *resume {
	if end == nil || r.file.gzipped {
		return nil
	}
	d, s := r.decoding, r.file.stamp
	rest, ok := d.encoding.Encode(end.Rest)
	return &resume{
		Inode: s.inode, Size: s.size, Digest: r.digest, Offset: s.size - int64(len(rest)), Line: end.Line, Taken: end.HasRow,
		Again:  end.Again || !ok || !r.file.endsWith(rest),
		Format: d.format, Encoding: d.encoding.Name, Dialect: d.dialect,
	}
}
