//! The measured programs. Each call makes a source that no server has seen, with its own answer.

pub struct Language {
    pub id: u32,
    pub file: &'static str,
    /// The plain commands, with no flag that the submission does not ask for.
    pub build: &'static [&'static str],
    pub run: &'static [&'static str],
    /// A program that prints the toolchain's version on one line, and then the environment.
    pub probe: &'static str,
}

pub struct Program {
    pub language: &'static Language,
    pub source: String,
    pub cases: Vec<Case>,
}

pub struct Case {
    pub stdin: String,
    pub answer: String,
}

const C_PROBE: &str = "#include <stdio.h>
extern char **environ;
int main() { puts(__VERSION__); for (char **pair = environ; *pair; pair++) puts(*pair); }";

pub const PYTHON: Language = Language {
    id: 71,
    file: "script.py",
    build: &[],
    run: &["python3", "script.py"],
    probe: "import os, sys
print(sys.executable, sys.version.split()[0])
for pair in os.environ.items(): print(*pair, sep='=')",
};

pub const JAVASCRIPT: Language = Language {
    id: 63,
    file: "script.js",
    build: &[],
    run: &["node", "script.js"],
    probe: "console.log(process.execPath, process.version);
for (const pair of Object.entries(process.env)) console.log(pair.join('='));",
};

pub const C: Language = Language {
    id: 50,
    file: "main.c",
    build: &["gcc", "main.c", "-lm"],
    run: &["./a.out"],
    probe: C_PROBE,
};

pub const CPP: Language = Language {
    id: 54,
    file: "main.cpp",
    build: &["g++", "main.cpp"],
    run: &["./a.out"],
    probe: C_PROBE,
};

pub const JAVA: Language = Language {
    id: 62,
    file: "Main.java",
    build: &["javac", "Main.java"],
    run: &["java", "Main"],
    probe: r#"public class Main { public static void main(String[] arguments) {
    System.out.println(System.getProperty("java.home") + " " + System.getProperty("java.version"));
    System.getenv().entrySet().forEach(System.out::println);
} }"#,
};

pub const GO: Language = Language {
    id: 60,
    file: "main.go",
    build: &["go", "build", "main.go"],
    run: &["./main"],
    probe: r#"package main
import ("fmt"; "os"; "runtime"; "strings")
func main() { fmt.Println(runtime.Version()); fmt.Println(strings.Join(os.Environ(), "\n")) }"#,
};

pub const RUST: Language = Language {
    id: 73,
    file: "main.rs",
    build: &["rustc", "main.rs"],
    run: &["./main"],
    probe: r#"fn main() {
    let version = std::process::Command::new("rustc").arg("--version").output().unwrap();
    print!("{}", String::from_utf8_lossy(&version.stdout));
    std::env::vars().for_each(|(name, value)| println!("{}={}", name, value));
}"#,
};

const BASH: Language = Language { id: 46, file: "script.sh", build: &[], run: &[], probe: "" };
const TEXT: Language = Language { id: 43, file: "text.txt", build: &[], run: &[], probe: "" };

fn salt() -> u64 {
    fastrand::u64(1..1 << 30)
}

fn with_one_case(language: &'static Language, source: String, answer: String) -> Program {
    Program { language, source, cases: vec![Case { stdin: String::new(), answer }] }
}

pub fn python() -> Program {
    let greeting = format!("hello, world {}", salt());
    with_one_case(&PYTHON, format!("print('{greeting}')\n"), greeting + "\n")
}

pub fn javascript() -> Program {
    let greeting = format!("hello, world {}", salt());
    with_one_case(&JAVASCRIPT, format!("console.log('{greeting}');\n"), greeting + "\n")
}

pub fn numpy() -> Program {
    let salt = salt();
    let source = format!("import numpy\nprint(numpy.arange(1000).sum() + {salt})\n");
    with_one_case(&PYTHON, source, format!("{}\n", 499_500 + salt))
}

/// The source of a Python function `median`, and a program that calls it on its input.
pub fn python_function(cases: usize) -> (String, Program) {
    let function = "def median(numbers):\n    return sorted(numbers)[len(numbers) // 2] + SALT\n";
    let mut program = median_of(&PYTHON, function, cases);
    let function = program.source.clone();
    program.source += "input()\nprint(median([int(word) for word in input().split()]))\n";
    (function, program)
}

/// The cheapest submission there is: its source is its output.
pub fn text() -> Program {
    let text = format!("hello, world {}\n", salt());
    with_one_case(&TEXT, text.clone(), text)
}

/// Each case gives a count and that many numbers. The answer is their median, plus the salt.
fn median_of(language: &'static Language, template: &str, cases: usize) -> Program {
    let salt = salt();
    let case = |_| {
        let mut numbers: Vec<_> = (0..9).map(|_| fastrand::u64(..1000)).collect();
        let words: Vec<_> = numbers.iter().map(u64::to_string).collect();
        numbers.sort_unstable();
        Case {
            stdin: format!("9\n{}\n", words.join(" ")),
            answer: format!("{}\n", numbers[4] + salt),
        }
    };
    let source = template.replace("SALT", &salt.to_string());
    Program { language, source, cases: (0..cases).map(case).collect() }
}

pub fn c(cases: usize) -> Program {
    let source = r#"#include <stdio.h>
#include <stdlib.h>
static int order(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
int main(void) {
    int count, numbers[100];
    scanf("%d", &count);
    for (int i = 0; i < count; i++) scanf("%d", &numbers[i]);
    qsort(numbers, count, sizeof *numbers, order);
    printf("%d\n", numbers[count / 2] + SALT);
}
"#;
    median_of(&C, source, cases)
}

pub fn cpp(cases: usize) -> Program {
    let source = r#"#include <bits/stdc++.h>
using namespace std;
int main() {
    int count;
    cin >> count;
    vector<int> numbers(count);
    for (int &number : numbers) cin >> number;
    sort(numbers.begin(), numbers.end());
    cout << numbers[count / 2] + SALT << "\n";
}
"#;
    median_of(&CPP, source, cases)
}

pub fn java() -> Program {
    let source = "import java.util.*;
public class Main {
    public static void main(String[] arguments) {
        Scanner input = new Scanner(System.in);
        int[] numbers = new int[input.nextInt()];
        for (int i = 0; i < numbers.length; i++) numbers[i] = input.nextInt();
        Arrays.sort(numbers);
        System.out.println(numbers[numbers.length / 2] + SALT);
    }
}
";
    median_of(&JAVA, source, 1)
}

pub fn go() -> Program {
    let source = r#"package main
import ("fmt"; "sort")
func main() {
    var count int
    fmt.Scan(&count)
    numbers := make([]int, count)
    for i := range numbers { fmt.Scan(&numbers[i]) }
    sort.Ints(numbers)
    fmt.Println(numbers[count/2] + SALT)
}
"#;
    median_of(&GO, source, 1)
}

/// Reads `megabytes` of random numbers, one on each line, and counts them.
pub fn line_count(megabytes: usize) -> Program {
    let lines = megabytes * 100_000;
    let line = |_| format!("{}\n", fastrand::u32(100_000_000..1_000_000_000));
    let case = Case { stdin: (0..lines).map(line).collect(), answer: format!("{lines}\n") };
    Program { language: &BASH, source: format!("wc -l # {}", salt()), cases: vec![case] }
}

/// A program whose source never changes. It takes `steps` steps that each depend on the last.
pub fn busy_loop(steps: u64) -> Program {
    let source = r#"#include <stdio.h>
int main(void) {
    unsigned long long steps, state = 1;
    scanf("%llu", &steps);
    while (steps--) state = state * 6364136223846793005ULL + 1;
    printf("%llu\n", state);
}
"#;
    let step = |state: u64, _| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
    let answer = format!("{}\n", (0..steps).fold(1, step));
    let cases = vec![Case { stdin: steps.to_string(), answer }];
    Program { language: &C, source: source.to_owned(), cases }
}
