package seal

import (
	"crypto/rand"
	"slices"

	"idrelay/chain"
)

// A notice is a few bytes for a circle that are in no event, such as a call's name in a reach note:
//
//	notice = the ID of the key's event | salt (16) | AES-256-GCM of the content
const (
	noticeHead = len(chain.ID{}) + saltSize

	domainNotice chain.Domain = "notice-key"
)

// SealNotice encrypts content for the key's circle, as said by one author in one group.
func (k Key) SealNotice(group chain.ID, author chain.Key, content []byte) []byte {
	salt := make([]byte, saltSize)
	rand.Read(salt)
	return k.Secret.Derive(domainNotice, group[:], author[:], salt).cipher().Seal(slices.Concat(k.Ref.ID[:], salt), payloadNonce, content, nil)
}

// NoticeKey returns the ID of the key that a notice names, or zero if it is too short to be one.
func NoticeKey(notice []byte) chain.ID {
	if len(notice) < noticeHead+tagSize {
		return chain.ID{}
	}
	return chain.ID(notice)
}

// OpenNotice is the inverse of SealNotice.
func (s Secret) OpenNotice(group chain.ID, author chain.Key, notice []byte) ([]byte, error) {
	if len(notice) < noticeHead {
		return nil, ErrShut
	}
	aead := s.Derive(domainNotice, group[:], author[:], notice[len(chain.ID{}):noticeHead]).cipher()
	content, err := aead.Open(nil, payloadNonce, notice[noticeHead:], nil)
	if err != nil {
		return nil, ErrShut
	}
	return content, nil
}
