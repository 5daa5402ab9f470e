// Package template generates the values of a Template's parameters, and fills them into its objects.
package template

import (
	"cmp"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"math/big"
	"regexp"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"
)

const (
	maxGenerated = 255
	// maxExpressionBytes and maxRange bound the work: each character of a range is listed.
	maxExpressionBytes = 1024
	maxRange           = 1024
	letters            = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	digits             = "0123456789"
)

var (
	randomRun = regexp.MustCompile(`\[([^\]]+)\]\{([0-9]+)\}`)
	classPart = regexp.MustCompile(`\\.|.-.|.`)
	classes   = map[string]string{`\w`: letters + digits + "_", `\d`: digits, `\a`: letters + digits, `\A`: "~!@#$%^&*()-_+={}[]\\|<,>.?/\"';:`"}
)

// Generate makes a value from an expression such as user[A-Z0-9]{3}.
func Generate(expression string, random io.Reader) (string, error) {
	if len(expression) > maxExpressionBytes {
		return "", fmt.Errorf("its expression is longer than the limit of %d bytes", maxExpressionBytes)
	}
	var errs []error
	value := randomRun.ReplaceAllStringFunc(expression, func(run string) string {
		match := randomRun.FindStringSubmatch(run)
		alphabet := alphabetOf(match[1])
		length, err := strconv.Atoi(match[2])
		if err != nil || length < 1 || length > maxGenerated || len(alphabet) == 0 {
			errs = append(errs, fmt.Errorf("%s must name some characters, in ranges of at most %d, and a length from 1 to %d", run, maxRange, maxGenerated))
			return ""
		}
		picked := make([]rune, length)
		for i := range picked {
			index, err := cryptorand.Int(random, big.NewInt(int64(len(alphabet))))
			if err != nil {
				errs = append(errs, err)
				return ""
			}
			picked[i] = alphabet[index.Int64()]
		}
		return string(picked)
	})
	return value, errors.Join(errs...)
}

func alphabetOf(class string) []rune {
	alphabet := sets.New[rune]()
	for _, part := range classPart.FindAllString(class, -1) {
		runes := []rune(part)
		if len(runes) == 3 {
			if runes[2]-runes[0] >= maxRange {
				return nil
			}
			for r := runes[0]; r <= runes[2]; r++ {
				alphabet.Insert(r)
			}
		} else {
			alphabet.Insert([]rune(cmp.Or(classes[part], string(runes[len(runes)-1])))...)
		}
	}
	return sets.List(alphabet)
}
