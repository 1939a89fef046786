package main

import (
	"fmt"
	"go/build"
	"go/parser"
	"go/token"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

const platform = runtime.GOOS + "_" + runtime.GOARCH

type module struct {
	path string
	// language is the compiler's option for the module's version of Go, if the compiler has reached it.
	language []string
	// libraries is a folder of links to the compiled packages that the go command has found.
	libraries string
}

func temporaryFolder() string {
	folder, err := os.MkdirTemp("", "")
	check(err)
	return folder
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isBuilt(file string) bool {
	matches, err := build.Default.MatchFile(filepath.Split(file))
	return err != nil || matches
}

func readModule() *module {
	m := &module{path: "solution", libraries: temporaryFolder()}
	text, _ := os.ReadFile("go.mod")
	if found := regexp.MustCompile(`(?m)^module\s+"?(\w[\w.~-]*(?:/\w[\w.~-]*)*)`).FindSubmatch(text); found != nil {
		m.path = string(found[1])
	}
	if found := regexp.MustCompile(`(?m)^go\s+(\d+\.\d+)`).FindSubmatch(text); found != nil {
		for _, release := range build.Default.ReleaseTags {
			if release == "go"+string(found[1]) {
				m.language = []string{"-lang=" + release}
			}
		}
	}
	return m
}

func (m *module) pathOf(folder string) string {
	// The module's own path may be `main`, or that of a standard package.
	return path.Join("module", m.path, folder)
}

// search gives a tool's options for the folders that hold compiled packages.
func (m *module) search(option string, first ...string) (options []string) {
	for _, folder := range append(first, m.libraries, warmPackages, filepath.Join(goRoot, "pkg", platform)) {
		options = append(options, option, folder)
	}
	return options
}

// find says whether a package from outside the module is there. Only the go command knows where
// an installed library is.
func (m *module) find(imported string, mayBeLibrary bool) bool {
	asksGo := mayBeLibrary && os.Getenv("GOWORK") != ""
	folders := m.search("")
	if asksGo {
		// A library may have been compiled against another build of a standard package than the
		// toolchain's own, such as `net` without cgo. A program can hold only one of them.
		folders = []string{m.libraries}
	}
	for _, folder := range folders {
		if folder != "" && exists(filepath.Join(folder, imported+".a")) {
			return true
		}
	}
	if imported == "unsafe" || !asksGo {
		return imported == "unsafe"
	}
	format := "{{if .Export}}{{.ImportPath}} {{.Export}}{{end}}"
	listing, err := exec.Command(goCommand, "list", "-export", "-deps", "-f", format, "--", imported).Output()
	for _, line := range strings.Split(string(listing), "\n") {
		if name, archive, isPair := strings.Cut(line, " "); isPair {
			link := filepath.Join(m.libraries, name+".a")
			check(os.MkdirAll(filepath.Dir(link), 0o755))
			os.Symlink(archive, link)
		}
	}
	return err == nil
}

// A packageBuild compiles the module's packages, with the tests of at most one of them.
type packageBuild struct {
	*module
	tested string
	output string
	// isDone has an entry for each folder whose compilation has begun.
	isDone map[string]bool
}

func (m *module) newBuild(tested string) *packageBuild {
	return &packageBuild{m, tested, temporaryFolder(), map[string]bool{}}
}

// files gives a folder's files: those of its package, and those of its external tests.
func (b *packageBuild) files(folder string) (inner, outer []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		name := "./" + filepath.Join(folder, entry.Name())
		isTest := strings.HasSuffix(name, "_test.go")
		if entry.IsDir() || !strings.HasSuffix(name, ".go") || !isBuilt(name) || (isTest && folder != b.tested) {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.PackageClauseOnly)
		if isTest && err == nil && strings.HasSuffix(file.Name.Name, "_test") {
			outer = append(outer, name)
		} else {
			inner = append(inner, name)
		}
	}
	return inner, outer
}

func (b *packageBuild) compileFolder(folder string) {
	if isDone, hasBegun := b.isDone[folder]; hasBegun && !isDone {
		fail(1, "import cycle through "+path.Join(b.path, folder))
	} else if !hasBegun {
		b.isDone[folder] = false
		inner, _ := b.files(folder)
		b.compile(b.pathOf(folder), inner)
		b.isDone[folder] = true
	}
}

func (b *packageBuild) compile(ownPath string, files []string) {
	if len(files) == 0 {
		return
	}
	var config string
	for _, name := range files {
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		check(err)
		for _, it := range file.Imports {
			imported, _ := strconv.Unquote(it.Path.Value)
			config += b.resolve(imported, name)
		}
	}
	archive, configFile := filepath.Join(b.output, ownPath+".a"), filepath.Join(b.output, "imports")
	check(os.MkdirAll(filepath.Dir(archive), 0o755))
	check(os.WriteFile(configFile, []byte(config), 0o644))
	options := append([]string{"-p", ownPath, "-complete", "-dwarf=false", "-o", archive}, b.language...)
	if config != "" {
		options = append(options, "-importcfg", configFile)
	}
	tool("compile", append(options, files...))
}

// resolve gives the lines that tell the compiler where an import is.
func (b *packageBuild) resolve(imported, importer string) string {
	folder := path.Clean("./" + strings.TrimPrefix(imported, b.path))
	isWithin := strings.HasPrefix(imported+"/", b.path+"/") && !strings.HasPrefix(folder, "..")
	isFound := !strings.Contains(imported, "..") && !strings.Contains("/"+imported+"/", "/internal/") && b.find(imported, !isWithin)
	if isWithin && !isFound {
		if inner, _ := b.files(folder); len(inner) == 0 {
			fail(1, fmt.Sprintf("the solution has no package %s", imported))
		}
		b.compileFolder(folder)
		own := b.pathOf(folder)
		return fmt.Sprintf("importmap %s=%s\npackagefile %[2]s=%s/%[2]s.a\n", imported, own, b.output)
	}
	if !isFound && isOfSuite(importer) {
		fail(3, fmt.Sprintf("%s: the package %s is not installed", importer, imported))
	} else if !isFound {
		fail(1, fmt.Sprintf("%s: the package %s is not installed", importer, imported))
	}
	for _, folder := range b.search("") {
		if archive := filepath.Join(folder, imported+".a"); folder != "" && exists(archive) {
			return fmt.Sprintf("packagefile %s=%s\n", imported, archive)
		}
	}
	return ""
}

func (b *packageBuild) link(source, program string) {
	b.compileFolder(b.tested)
	_, outer := b.files(b.tested)
	b.compile(b.pathOf(b.tested)+"_test", outer)
	file, archive := filepath.Join(b.output, "main.go"), filepath.Join(b.output, "main.a")
	check(os.WriteFile(file, []byte(source), 0o644))
	tool("compile", append(b.search("-I", runner, b.output), "-p", "main", "-complete", "-dwarf=false", "-o", archive, file))
	tool("link", append(b.search("-L", runner, b.output), "-w", "-X", "testing.testBinary=1", "-o", program, archive))
}

func tool(name string, arguments []string) {
	said, err := exec.Command(filepath.Join(goRoot, "pkg/tool", platform, name), arguments...).CombinedOutput()
	if err != nil && len(said) > 0 {
		fail(explain(string(said)))
	}
	check(err)
}
