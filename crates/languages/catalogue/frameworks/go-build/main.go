// Builds a module's tests into .gavel/test-1 and so on, with a program for each package.
//
// It calls the compiler and the linker itself, since `go test` writes a main function that reports
// only to standard output. The exit code 3 says that the suite is at fault.
package main

import (
	"fmt"
	"go/ast"
	"go/doc"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"sort"
	"strings"
)

var (
	goCommand, runner, warmPackages = os.Args[1], os.Args[2], os.Args[3]

	goRoot      = findRoot()
	suite       = listed("suite")
	_, notFound = os.Stat(".gavel/hidden")
	isHidden    = notFound == nil
	testName    = regexp.MustCompile(`^(Test|Fuzz)($|\P{Ll})`)
)

// findRoot spares a start of `go env`. An installation may keep a link to the command elsewhere.
func findRoot() string {
	command, err := filepath.EvalSymlinks(goCommand)
	check(err)
	return filepath.Dir(filepath.Dir(command))
}

func listed(name string) []string {
	text, err := os.ReadFile(".gavel/" + name)
	check(err)
	return strings.FieldsFunc(string(text), func(it rune) bool { return it == '\n' })
}

func isOfSuite(file string) bool {
	for _, own := range suite {
		if own == filepath.Clean(file) {
			return true
		}
	}
	return false
}

func fail(code int, message any) {
	fmt.Println(message)
	os.Exit(code)
}

func check(err error) {
	if err != nil {
		fail(1, err)
	}
}

// mainFunction is the source of the program that runs the tests in files, which are all of one folder.
func mainFunction(files []*ast.File, path, folder, prefix, next string) string {
	var names, tests, fuzzTargets string
	imports, run := map[string]string{}, "os.Exit(m.Run())"
	for _, file := range files {
		owner, ownPath := "inner", path
		if strings.HasSuffix(file.Name.Name, "_test") {
			owner, ownPath = "outer", path+"_test"
		}
		add := func(list *string, kind, name, function string) {
			imports[owner] = ownPath
			names += fmt.Sprintf("%q, ", name)
			*list += fmt.Sprintf("{%q, func(t *testing.%s) { r.Begin(t); %s(t) }},\n", name, kind, function)
		}
		for _, declaration := range file.Decls {
			function, isFunction := declaration.(*ast.FuncDecl)
			if !isFunction || function.Recv != nil || !testName.MatchString(function.Name.Name) {
				continue
			}
			if name := function.Name.Name; name == "TestMain" {
				imports[owner], run = ownPath, owner+".TestMain(m)"
			} else if strings.HasPrefix(name, "Fuzz") {
				add(&fuzzTargets, "F", name, owner+"."+name)
			} else {
				add(&tests, "T", name, owner+"."+name)
			}
		}
		for _, example := range doc.Examples(file) {
			if name := "Example" + example.Name; example.Output != "" || example.EmptyOutput {
				add(&tests, "T", name, fmt.Sprintf("gavel.Example(%s.%s, %q, %t)", owner, name, example.Output, example.Unordered))
			}
		}
	}
	source := "package main\nimport (gavel \"0gavel\"; \"os\"; \"testing\"; \"testing/internal/testdeps\")\n"
	for owner, ownPath := range imports {
		source += fmt.Sprintf("import %s %q\n", owner, ownPath)
	}
	return source + fmt.Sprintf(`func main() {
		r := gavel.Start(%q, %q, %q, []string{%s})
		m := testing.MainStart(testdeps.TestDeps{}, []testing.InternalTest{%s}, nil,
			[]testing.InternalFuzzTarget{%s}, []testing.InternalExample{{Name: "Finish", F: r.Finish}})
		gavel.ResetFlags()
		%s
		os.Exit(0)
	}`, folder, prefix, next, names, tests, fuzzTargets, run)
}

func main() {
	if len(os.Args) > 4 {
		fail(1, "Go's tests take no compiler options")
	}
	sources := suite
	if len(suite) == 0 {
		sources = listed("solution")[:1]
	}
	tests, folders := map[string][]*ast.File{}, []string{}
	for _, name := range sources {
		if !strings.HasSuffix(name, ".go") || !isBuilt(name) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ParseComments)
		if isOfSuite(name) && err != nil {
			fail(3, err)
		}
		check(err)
		if folder := filepath.Dir(name); strings.HasSuffix(name, "_test.go") {
			if tests[folder] == nil {
				folders = append(folders, folder)
			}
			tests[folder] = append(tests[folder], file)
		}
	}
	if len(folders) == 0 {
		fail(3, "no file's name ends with _test.go")
	}
	sort.Strings(folders)

	// The solution is first compiled alone, so that it cannot name the tests' own tables.
	module := readModule()
	alone := module.newBuild("")
	for _, folder := range folders {
		alone.compileFolder(folder)
	}
	for index, folder := range folders {
		prefix, next := "", ""
		if len(folders) > 1 && folder != "." {
			prefix = folder + "."
		}
		// Each program starts in the folder of the one before it.
		entered := folder
		if index > 0 {
			entered, _ = filepath.Rel(folders[index-1], folder)
		}
		if index+1 < len(folders) {
			next, _ = filepath.Rel(folder, fmt.Sprintf(".gavel/test-%d", index+2))
		}
		source := mainFunction(tests[folder], module.pathOf(folder), entered, prefix, next)
		module.newBuild(folder).link(source, fmt.Sprintf(".gavel/test-%d", index+1))
	}
	for _, name := range suite {
		if strings.HasSuffix(name, "_test.go") {
			check(os.Remove(name))
		}
	}
}
