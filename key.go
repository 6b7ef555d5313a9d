package weir

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"
)

var partEscaper = strings.NewReplacer(`%`, `%25`, `|`, `%7C`)

// Key joins parts into one readable key, such as "alice|/search". Different
// lists of one or more parts give different keys, whatever they hold.
func Key(parts ...string) string {
	if len(parts) == 1 {
		return partEscaper.Replace(parts[0])
	}
	var few [4]string
	escaped := few[:0]
	for _, part := range parts {
		escaped = append(escaped, partEscaper.Replace(part))
	}
	return strings.Join(escaped, "|")
}

// SecretKey returns a key that stands for parts without revealing them, for
// API keys and the like: "id:" and, in hexadecimal, the first 128 bits of
// SHA-256 over the parts, each preceded by its length in 8 big-endian bytes.
func SecretKey(parts ...string) string {
	var few [128]byte
	text := few[:0]
	for _, part := range parts {
		text = append(binary.BigEndian.AppendUint64(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return string(hex.AppendEncode(append(few[:0], "id:"...), sum[:16]))
}
