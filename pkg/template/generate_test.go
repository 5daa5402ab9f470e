package template

import (
	"math/rand/v2"
	"regexp"
	"testing"
	"unicode/utf8"
)

func TestGeneratedValuesMatchTheirExpression(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for expression, pattern := range map[string]string{
		`user[A-Z0-9]{3}`: `^user[A-Z0-9]{3}$`, `[\w]{32}`: `^\w{32}$`, `[\d]{2}-[a-f_-]{90}`: `^\d\d-[a-f_-]{90}$`, `[\A]{9}`: `^[[:punct:]]{9}$`,
	} {
		if value, err := Generate(expression, random); err != nil || !regexp.MustCompile(pattern).MatchString(value) {
			t.Errorf("%s gives %q and %v", expression, value, err)
		}
	}
}

// FuzzGenerate checks that a value is valid text of bounded length.
func FuzzGenerate(f *testing.F) {
	for _, seed := range []string{"user[A-Z0-9]{3}", `[\w\A]{255}`, "[z-a]{1}", "[a]{99999999999999999999}", "[\x00-\U0010ffff]{1}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, expression string) {
		value, err := Generate(expression, rand.NewChaCha8([32]byte{}))
		if err == nil && (utf8.ValidString(expression) && !utf8.ValidString(value) || utf8.RuneCountInString(value) > len(expression)*maxGenerated) {
			t.Errorf("%q gives %q", expression, value)
		}
	})
}
