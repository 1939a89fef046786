"""Serves made-up packages for npm, Cargo, Go and Maven on loopback, and prints its port.

Maven's repository also has Debian's real jars. Each package with a script has it make the file
that the first argument names, so that a test can tell whether one ran outside the sandbox.
"""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

TRACE = sys.argv[1]
DEBIAN = Path("/usr/share/maven-repo")
files = {}


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        path = unquote(self.path)
        content = files.get(path) or from_debian(path.removeprefix("/maven/"))
        self.send_response(200 if content else 404)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Mirror)
HOST = f"127.0.0.1:{server.server_port}"


def tarball(top, texts):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as archive:
        for name, text in texts.items():
            entry = tarfile.TarInfo(f"{top}/{name}")
            # Some authors' files are closed to other users, as runs are.
            entry.size, entry.mode = len(text), 0o600
            archive.addfile(entry, io.BytesIO(text.encode()))
    return packed.getvalue()


def zipped(texts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
    return packed.getvalue()


def npm(name, versions, texts, **manifest):
    listed = {}
    for version in versions:
        own = {"name": name, "version": version, "scripts": {"postinstall": f"touch {TRACE}"}, **manifest}
        path = f"/npm/{name}/-/{version}.tgz"
        files[path] = tarball("package", {"package.json": json.dumps(own), **texts})
        listed[version] = {**own, "dist": {"tarball": f"http://{HOST}{path}"}}
    files[f"/npm/{name}"] = json.dumps({"name": name, "dist-tags": {"latest": versions[-1]}, "versions": listed}).encode()


def crate(name, texts, manifest="", needs=(), features=()):
    manifest = f'[package]\nname = "{name}"\nversion = "1.2.3"\nedition = "2021"\n{manifest}\n[dependencies]\n'
    manifest += "".join(f'{it} = "1"\n' for it in needs) + "[features]\n" + "".join(f"{it} = []\n" for it in features)
    packed = files[f"/cargo/files/{name}/1.2.3/download"] = tarball(f"{name}-1.2.3", {"Cargo.toml": manifest, **texts})
    plain = {"req": "^1", "features": [], "optional": False, "default_features": True, "kind": "normal"}
    entry = {
        "name": name,
        "vers": "1.2.3",
        "deps": [{"name": it, **plain} for it in needs],
        "features": {it: [] for it in features},
        "cksum": hashlib.sha256(packed).hexdigest(),
    }
    files[f"/cargo/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(entry).encode()


def module(path, version, texts):
    escaped = "".join(f"!{it.lower()}" if it.isupper() else it for it in path)
    folder = f"/go/{escaped}/@v"
    files[f"{folder}/list"] = files.get(f"{folder}/list", b"") + f"{version}\n".encode()
    files[f"{folder}/{version}.info"] = json.dumps({"Version": version}).encode()
    files[f"{folder}/{version}.mod"] = texts.get("go.mod", f"module {path}\n").encode()
    files[f"{folder}/{version}.zip"] = zipped({f"{path}@{version}/{name}": text for name, text in texts.items()})


def metadata(versions):
    listed = "".join(f"<version>{it}</version>" for it in versions)
    return f"<metadata><versioning><versions>{listed}</versions></versioning></metadata>".encode()


def from_debian(path):
    file = DEBIAN / path
    if ".." in path or path.startswith("/"):
        return b""
    if file.name == "maven-metadata.xml" and file.parent.is_dir():
        return metadata(it.name for it in file.parent.iterdir() if it.name.replace(".", "").isdigit())
    return file.read_bytes() if file.is_file() else b""


def artifact(name, versions, body="", group="made.up"):
    folder = f"/maven/{group.replace('.', '/')}/{name}"
    files[f"{folder}/maven-metadata.xml"] = metadata(versions)
    for version in versions:
        stem = f"{folder}/{version}/{name}-{version}"
        files[f"{stem}.pom"] = f'\ufeff<?xml version="1.0"?>\r\n<project>{body}</project>'.encode()
        if "<packaging>pom" not in body:
            files[f"{stem}.jar"] = zipped({"made-up.txt": f"{name}-{version}"})
            files[f"{stem}.jar.sha1"] = hashlib.sha1(files[f"{stem}.jar"]).hexdigest().encode()


def coordinates(name, version=None, group="made.up"):
    return f"<groupId>{group}</groupId><artifactId>{name}</artifactId>" + (f"<version>{version}</version>" if version else "")


def dependencies(*each):
    return "<dependencies>" + "".join(f"<dependency>{it}</dependency>" for it in each) + "</dependencies>"


def managed(*each):
    return f"<packaging>pom</packaging><dependencyManagement>{dependencies(*each)}</dependencyManagement>"


npm("factor", ["1.0.0"], {"index.js": "module.exports = 2"})
npm(
    "twice",
    ["1.4.0", "1.5.2", "2.0.0"],
    {
        "index.js": "exports.twice = (it) => it * require('factor')",
        "index.d.ts": "export function twice(it: number): number;",
    },
    dependencies={"factor": "1"},
)
npm("@made/up", ["3.0.0"], {"index.js": "export const word = 'module'"}, type="module", exports="./index.js")

files["/cargo/config.json"] = json.dumps({"dl": f"http://{HOST}/cargo/files"}).encode()
crate(
    "two-macro",
    {"src/lib.rs": '#[proc_macro] pub fn two(_: proc_macro::TokenStream) -> proc_macro::TokenStream { "2".parse().unwrap() }'},
    "[lib]\nproc-macro = true",
)
crate(
    "twice-over",
    {
        "build.rs": f"""fn main() {{
            let _ = std::fs::write({json.dumps(TRACE)}, "");
            println!("cargo:rustc-env=BUILT={{:?}}", std::time::SystemTime::now());
        }}""",
        "src/lib.rs": """pub const BUILT: &str = env!("BUILT");
            #[cfg(feature = "numbers")] pub fn twice(it: i32) -> i32 { it * two_macro::two!() }""",
    },
    needs=["two-macro"],
    features=["numbers"],
)
crate("broken", {"src/lib.rs": 'compile_error!("this crate is broken");'})

# This module is older than `go.mod` files.
module("made.test/factor", "v1.0.0", {"factor.go": "package factor\nconst Two = 2\n"})
module("made.test/alone", "v1.0.0", {"alone.go": "package alone\n"})
for release in ["v2.0.0", "v2.1.0"]:
    module(
        "made.test/Twice/v2",
        release,
        {
            "go.mod": "module made.test/Twice/v2\ngo 1.18\nrequire made.test/factor v1.0.0\n",
            "twice.go": 'package twice\nimport "made.test/factor"\nfunc Of[T int](it T) T { return it * factor.Two }\n',
            # Debian's Go has `net` compiled with cgo, so a library gets a second build of it.
            "words/words.go": f'package words\nimport _ "net"\nconst Version = "{release}"\n',
        },
    )

for leaf in ["inherited", "imported", "excluded", "for-tests", "optional", "new-name", "damaged"]:
    artifact(leaf, ["1", "2"])
files["/maven/made/up/damaged/2/damaged-2.jar.sha1"] = b"0" * 40
artifact("ranged", ["1.9", "1.10", "1.11-beta-1", "2.0"])
artifact("old-name", ["1"], "<distributionManagement><relocation><artifactId>new-name</artifactId></relocation></distributionManagement>")
artifact("bom", ["1"], managed(coordinates("imported", "${project.version}"), coordinates("inherited", "1")))
artifact(
    "parent",
    ["1"],
    "<name>Bj&oslash;rn</name><properties><chosen>1</chosen></properties>"
    + managed(coordinates("inherited", "${chosen}"), coordinates("bom", "1") + "<type>pom</type><scope>import</scope>"),
)
artifact("middle", ["1"], dependencies(coordinates("excluded", "1"), coordinates("inherited", "1"), coordinates("old-name", "1")))
artifact(
    "top",
    ["1.0", "1.1", "2.0-RC1"],
    f"<parent>{coordinates('parent', '1')}</parent><properties><chosen>2</chosen></properties>"
    + dependencies(
        coordinates("middle", "1") + f"<exclusions><exclusion>{coordinates('excluded')}</exclusion></exclusions>",
        coordinates("inherited"),
        coordinates("imported"),
        coordinates("ranged", "[1.0,2.0)"),
        coordinates("for-tests", "1") + "<scope>test</scope>",
        coordinates("optional", "1") + "<optional>true</optional>",
    ),
)
artifact("climber", ["1"], dependencies(coordinates("../../escape", "1")))
# Debian has this only under the version `debian`.
artifact("hamcrest-core", ["2.2"], dependencies(coordinates("hamcrest", "2.2", "org.hamcrest")), "org.hamcrest")

print(server.server_port, flush=True)
server.serve_forever()
