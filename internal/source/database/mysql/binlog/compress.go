package binlog

import (
	"bytes"
	"compress/flate"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// Inflate unpacks what MariaDB compressed: a statement, rows, or one value of a COMPRESSED column.
func Inflate(data []byte) ([]byte, error) {
	const compressed, bare, sizeBytes, zlibHeader = 0x80, 0x08, 0x07, 2
	if len(data) == 0 {
		return data, nil
	}
	c := cursor{rest: data}
	header := c.int(1)
	if header&compressed == 0 {
		return c.rest, nil
	}
	size := int64(BigEndian(c.take(header & sizeBytes)))
	if header&bare == 0 {
		c.take(zlibHeader)
	}
	plain, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(c.rest)), size))
	if err != nil || int64(len(plain)) != size {
		return nil, ErrMalformed
	}
	return plain, nil
}

// Unpacker reads the events within MySQL's compressed transactions, one at a time.
type Unpacker struct {
	decoder *zstd.Decoder
	event   bytes.Buffer
}

// Each visits the events of a Payload.
func (u *Unpacker) Each(payload Event, visit func(Event) error) error {
	r, err := u.open(payload.Body)
	if err != nil {
		return err
	}
	header := make([]byte, headerSize)
	for {
		if _, err := io.ReadFull(r, header); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		e := parseHeader(header)
		u.event.Reset()
		if _, err := io.CopyN(&u.event, r, int64(e.size)-headerSize); err != nil {
			return fmt.Errorf("%w: %w", ErrMalformed, err)
		}
		e.Body = u.event.Bytes()
		if err := visit(e); err != nil {
			return err
		}
	}
}

func (u *Unpacker) open(body []byte) (r io.Reader, err error) {
	const methodField, zstdMethod = 2, 0
	c := cursor{rest: body}
	method := zstdMethod
	for field := c.packed(); field != 0; field = c.packed() {
		if value := (cursor{rest: c.take(c.packed())}); field == methodField {
			method = value.packed()
		}
	}
	if method != zstdMethod || c.short {
		return bytes.NewReader(c.rest), c.err()
	}
	if u.decoder == nil {
		// With no concurrency it starts no goroutine, and so needs no closing.
		if u.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1)); err != nil {
			return nil, err
		}
	}
	return u.decoder, u.decoder.Reset(bytes.NewReader(c.rest))
}
