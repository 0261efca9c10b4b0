package fold

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"strings"

	"github.com/paystate/paystate/domain"
)

// idOf is part of the stored format: subscribers deduplicate on these ids for ever.
func idOf(prefix string, key domain.Key, what, occurrence string) string {
	text := make([]byte, 0, 128)
	for _, part := range [...]string{key.Source, string(key.Kind), key.ID, what, occurrence} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(text)
	return prefix + hex.EncodeToString(sum[:16])
}

// markOf is a short stand-in for a provider's id, among the few of one object.
func markOf(id string) string {
	sum := sha256.Sum256([]byte(id))
	return hex.EncodeToString(sum[:8])
}

// joinedID makes one id of two, such as user_7~pi_2. It must fit the limit on ids, or no command could name the object.
func joinedID(first, second string) string {
	id := first + "~" + second
	if len(id) > domain.MaxText {
		mark := markOf(id)
		return strings.ToValidUTF8(id[:domain.MaxText-len(mark)], "") + mark
	}
	return id
}
