package seal

import (
	"testing"
	"testing/cryptotest"

	"idrelay/chain"
	"idrelay/chain/vectortest"
)

var noticeKey = Key{Ref: chain.Ref{ID: chain.ID{2}}, Secret: Secret{1}}

func TestNoticeVectors(t *testing.T) {
	cryptotest.SetGlobalRandom(t, 1)
	type vector struct {
		Name    string         `json:"name"`
		Refusal string         `json:"refusal,omitempty"`
		Group   chain.ID       `json:"group"`
		Author  vectortest.Hex `json:"author"`
		Notice  vectortest.Hex `json:"notice"`
		Content string         `json:"content,omitempty"`
	}
	group, author, other := chain.ID{3}, chain.Key{4}, chain.Key{5}
	notice := noticeKey.SealNotice(group, author, []byte("hello"))
	for _, v := range vectortest.Pinned(t, "notices.json", []vector{
		{"a notice", "", group, author[:], notice, "hello"},
		{"in another group", "does not open", chain.ID{5}, author[:], notice, ""},
		{"from another author", "does not open", group, other[:], notice, ""},
		{"cut off", "does not open", group, author[:], notice[:noticeHead-1], ""},
	}) {
		if content, err := noticeKey.Secret.OpenNotice(v.Group, chain.Key(v.Author), v.Notice); (err != nil) != (v.Refusal != "") || string(content) != v.Content {
			t.Errorf("%s: %q, %v", v.Name, content, err)
		}
	}
	if NoticeKey(notice) != noticeKey.Ref.ID {
		t.Error("the notice names another key")
	}
}

func FuzzOpenNotice(f *testing.F) {
	f.Add(noticeKey.SealNotice(chain.ID{}, chain.Key{}, []byte("hello")))
	f.Fuzz(func(t *testing.T, notice []byte) {
		NoticeKey(notice)
		if content, err := noticeKey.Secret.OpenNotice(chain.ID{}, chain.Key{}, notice); err == nil && string(content) != "hello" {
			t.Fatalf("forged %q", content)
		}
	})
}
