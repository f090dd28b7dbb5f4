package snapshot

import (
	"archive/zip"
	"bytes"
	"cmp"
	"compress/flate"
	"hash/crc32"
	"hash/maphash"
	"io"
	"slices"
	"time"

	"example.com/coredns-activegroups/internal/kube"
)

// The file is written every few seconds while anything changes, and few of its objects have changed by then.
// So a watch's entry is joined from pieces that are compressed apart, and only those with a change are made again.

// objectsPerPiece is an average. So many fill the compressor's window, and larger pieces would compress no better.
const objectsPerPiece = 32

// piece is some lines of an entry, as DEFLATE blocks that refer to nothing before them, and of which none is the last.
type piece struct {
	deflated []byte
	size     int
	checksum uint32
}

// lastBlock is empty, and ends a DEFLATE stream (RFC 1951, 3.2.4).
var lastBlock = []byte{1, 0, 0, 0xff, 0xff}

// pieceMaker compresses one piece at a time.
type pieceMaker struct {
	compressor *flate.Writer
	// paced leads to this maker's Write.
	paced io.Writer
	next  piece
}

func newPieceMaker(pauseUntil time.Time) *pieceMaker {
	m := new(pieceMaker)
	m.compressor, _ = flate.NewWriter(nil, flate.BestSpeed) // only an unknown level is an error
	m.paced = newPausingWriter(m, pauseUntil)
	return m
}

func (m *pieceMaker) Write(data []byte) (int, error) {
	m.next.size += len(data)
	m.next.checksum = crc32.Update(m.next.checksum, crc32.IEEETable, data)
	return m.compressor.Write(data)
}

func (m *pieceMaker) make(fill func(io.Writer) error) (piece, error) {
	var deflated bytes.Buffer
	m.compressor.Reset(&deflated)
	m.next = piece{}
	if err := cmp.Or(fill(m.paced), m.compressor.Flush()); err != nil {
		return piece{}, err
	}
	m.next.deflated = bytes.Clone(deflated.Bytes())
	return m.next, nil
}

// addEntry joins pieces into an entry that any reader of ZIP files can open.
func addEntry(archive *zip.Writer, name string, pieces ...piece) error {
	const versionForDeflate = 20
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, ReaderVersion: versionForDeflate, CompressedSize64: uint64(len(lastBlock))}
	for _, p := range pieces {
		header.CompressedSize64 += uint64(len(p.deflated))
		header.UncompressedSize64 += uint64(p.size) //nolint:gosec // a size is not negative
		header.CRC32 = p.checksumAfter(header.CRC32)
	}
	entry, err := archive.CreateRaw(header)
	if err != nil {
		return err
	}
	for _, p := range pieces {
		if _, err := entry.Write(p.deflated); err != nil {
			return err
		}
	}
	_, err = entry.Write(lastBlock)
	return err
}

var zeros [32 << 10]byte

// checksumAfter returns the CRC of some text followed by the piece, given that of the text. A CRC is linear, so what the
// text adds is the same whatever follows it, and can be found with zeros in place of the piece's lines.
func (p piece) checksumAfter(before uint32) uint32 {
	var fromNothing uint32
	for left := p.size; left > 0; left -= len(zeros) {
		padding := zeros[:min(left, len(zeros))]
		before, fromNothing = crc32.Update(before, crc32.IEEETable, padding), crc32.Update(fromNothing, crc32.IEEETable, padding)
	}
	return before ^ fromNothing ^ p.checksum
}

// pieceOf is a piece, and the objects that it was made from. An object never changes, so the same ones give the same piece.
type pieceOf[T any] struct {
	piece
	objects []T
}

var pieceSeed = maphash.MakeSeed()

// endsPiece goes by the key alone, so that an object which comes or goes changes only its own piece.
func endsPiece(key kube.Key) bool { return maphash.Comparable(pieceSeed, key)%objectsPerPiece == 0 }

// pieces returns the watch's objects in order, in which neighbours are alike and compress well.
func (w *watch[T]) pieces(maker *pieceMaker, decided *summary) ([]piece, error) {
	var all []piece
	var keys []kube.Key
	var objects []T
	kept := make(map[kube.Key]pieceOf[T], len(w.written))
	finish := func() (err error) {
		if len(keys) == 0 {
			return nil
		}
		made := w.written[keys[0]]
		if !slices.Equal(made.objects, objects) {
			made.objects = slices.Clone(objects)
			made.piece, err = maker.make(func(out io.Writer) error { return w.store(out, keys, objects) })
		}
		all, kept[keys[0]] = append(all, made.piece), made
		keys, objects = keys[:0], objects[:0]
		return err
	}

	for key, object := range w.objects().inOrder() {
		if w.amend != nil {
			object = w.amend(w.id.Cluster, object, decided)
		}
		keys, objects = append(keys, key), append(objects, object)
		if !endsPiece(key) {
			continue
		}
		if err := finish(); err != nil {
			return nil, err
		}
	}
	if err := finish(); err != nil {
		return nil, err
	}
	w.written = kept
	return all, nil
}

func (w *watch[T]) store(out io.Writer, keys []kube.Key, objects []T) error {
	for i, key := range keys {
		if err := w.kind.Store(out, key, objects[i]); err != nil {
			return err
		}
	}
	return nil
}
