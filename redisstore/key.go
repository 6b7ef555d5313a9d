package redisstore

import (
	"strings"

	"github.com/weir/weir"
)

// A record's key is NAMESPACE:VERSION:{KEY}:NAME:SERIES. The braces put all
// limits on one client key in one cluster slot.
const (
	formatVersion = "1"
	logSuffix     = ":log"
	holdsSuffix   = ":holds"

	maxPlainPart = 64
)

// keyPart returns text if it is short, printable and free of the characters
// that give a key its structure, and otherwise "#" and its hash.
func keyPart(text string, mayHaveColon bool) string {
	plain := text != "" && len(text) <= maxPlainPart
	for i := 0; plain && i < len(text); i++ {
		c := text[i]
		plain = c > ' ' && c <= '~' && c != '{' && c != '}' && c != '#' && (c != ':' || mayHaveColon)
	}
	if plain {
		return text
	}
	return "#" + strings.TrimPrefix(weir.SecretKey(text), "id:")
}

const (
	slotCount = 16384
	anySlot   = -1 // on a single Redis
)

// slotOf is Redis Cluster's hash of a tag: CRC-16/XMODEM.
func slotOf(tag string) int {
	var crc uint16
	for i := range len(tag) {
		x := crc>>8 ^ uint16(tag[i])
		x ^= x >> 4
		crc = crc<<8 ^ x<<12 ^ x<<5 ^ x
	}
	return int(crc % slotCount)
}
