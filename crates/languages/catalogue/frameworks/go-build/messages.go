package main

import (
	"regexp"
	"strings"
)

var (
	// These errors are the suite's own, whatever the solution is.
	ofSuiteAlone = regexp.MustCompile(`(declared|imported) (and|but) not used|missing return`)
	// The compiler quotes expressions. These parts of its messages hold only names and types.
	harmless = regexp.MustCompile(`undefined: [\w.]+|type \S+ has no field or method \w+` +
		`|(not enough|too many) arguments in call to [\w.]+|as (type )?\S+( value)? in argument to [\w.]+` +
		`|mismatched types \S+ and [^\s)]+|assignment mismatch: \d+ variables? but [\w.]+ returns \d+ values?` +
		`|\w+ redeclared|package \w+; expected( package)? \w+`)
)

// explain gives the exit code and the text for what the compiler has said.
func explain(said string) (int, any) {
	var shown []string
	isBroken, isWithheld, seen := true, false, map[string]bool{}
	for _, line := range strings.Split(strings.TrimSpace(said), "\n") {
		if !strings.HasPrefix(line, "\t") {
			file, _, _ := strings.Cut(line, ":")
			isBroken = isBroken && isOfSuite(file) && ofSuiteAlone.MatchString(line)
			isWithheld = isHidden && isOfSuite(file)
		} else if isWithheld {
			continue
		}
		if part := harmless.FindString(line); isWithheld && part == "" {
			line = "In a hidden test: the solution's types are not those that it expects"
		} else if isWithheld && strings.HasPrefix(part, "as ") {
			line = "In a hidden test: cannot use a value " + part
		} else if isWithheld {
			line = "In a hidden test: " + part
		}
		if !seen[line] || !isWithheld {
			shown = append(shown, line)
		}
		seen[line] = true
	}
	if isBroken {
		return 3, said
	}
	return 1, strings.Join(shown, "\n")
}
