//! Function calls, against the same work as a program and against a single case.
//!
//! Each source is new, and finds the median of nine numbers plus its own salt.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::client::{Client, Server};
use crate::report;
use crate::rounds::{Contender, Pace, interleave};

const SHARED_CASES: usize = 100;

struct Work {
    language: &'static str,
    /// The function, which a program has too. `SALT` stands for a number.
    function: &'static str,
    /// What a program needs before the function, and after it.
    program: [&'static str; 2],
}

const NODE_MAIN: &str =
    r#"console.log(median(require("fs").readFileSync(0, "utf8").trim().split(" ").map(Number)));"#;

const WORKS: [Work; 7] = [
    Work {
        language: "python",
        function: "def median(numbers):\n    return sorted(numbers)[len(numbers) // 2] + SALT\n",
        program: ["", "print(median([int(word) for word in input().split()]))"],
    },
    Work {
        language: "javascript",
        function: "function median(numbers) { return numbers.sort((a, b) => a - b)[numbers.length >> 1] + SALT; }\n",
        program: ["", NODE_MAIN],
    },
    Work {
        language: "typescript",
        function: "function median(numbers: number[]): number { return numbers.sort((a, b) => a - b)[numbers.length >> 1] + SALT; }\n",
        program: ["", NODE_MAIN],
    },
    Work {
        language: "java",
        function: "class Solution { int median(int[] numbers) { Arrays.sort(numbers); return numbers[numbers.length / 2] + SALT; } }\n",
        program: [
            "import java.util.*;\n",
            "public class Main { public static void main(String[] arguments) {
                Scanner input = new Scanner(System.in);
                int[] numbers = new int[9];
                for (int i = 0; i < numbers.length; i++) numbers[i] = input.nextInt();
                System.out.println(new Solution().median(numbers));
            } }",
        ],
    },
    Work {
        language: "cpp",
        function: "int median(vector<int>& numbers) { sort(numbers.begin(), numbers.end()); return numbers[numbers.size() / 2] + SALT; }\n",
        program: [
            "#include <bits/stdc++.h>\nusing namespace std;\n",
            "int main() { vector<int> numbers(9); for (int& it : numbers) cin >> it; cout << median(numbers); }",
        ],
    },
    Work {
        language: "go",
        function: "func median(numbers []int) int { sort.Ints(numbers); return numbers[len(numbers)/2] + SALT }\n",
        program: [
            "package main\nimport (\"fmt\"; \"sort\")\n",
            "func main() { numbers := make([]int, 9); for i := range numbers { fmt.Scan(&numbers[i]) }; fmt.Println(median(numbers)) }",
        ],
    },
    Work {
        language: "rust",
        function: "fn median(mut numbers: Vec<i32>) -> i32 { numbers.sort(); numbers[numbers.len() / 2] + SALT }\n",
        program: [
            "",
            r#"fn main() {
                let mut line = String::new();
                std::io::stdin().read_line(&mut line).unwrap();
                println!("{}", median(line.split(' ').map(|word| word.parse().unwrap()).collect()));
            }"#,
        ],
    },
];

#[derive(Clone, Copy)]
enum Form {
    Program,
    Function,
    /// A function whose cases, of which it has this many, share a process.
    Shared(usize),
}

/// A new function with one case, against a program that reads the same case, in each language.
pub fn against_programs(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let forms = [("program", Form::Program), ("function", Form::Function)];
    WORKS.iter().try_for_each(|work| work.compare(servers, samples, forms, "1.3"))
}

/// Many cases in one process, against one case.
pub fn in_one_process(servers: &[Server], samples: Option<usize>) -> Result<()> {
    let forms = [("1 case", Form::Shared(1)), ("100 cases", Form::Shared(SHARED_CASES))];
    let mut works = WORKS.iter().filter(|work| matches!(work.language, "java" | "javascript"));
    works.try_for_each(|work| work.compare(servers, samples, forms, "2.0"))
}

impl Work {
    fn compare(
        &self,
        servers: &[Server],
        samples: Option<usize>,
        forms: [(&str, Form); 2],
        target: &str,
    ) -> Result<()> {
        let usual = if matches!(self.language, "python" | "javascript") { 100 } else { 11 };
        let pace = Pace { samples: samples.unwrap_or(usual), burst: 1, clients: 1 };
        for server in servers {
            let (client, title) =
                (&server.connect()?, format!("{}, {}", self.language, server.name));
            if !client.is_gavel()? {
                eprintln!("warning: {} is left out, since it cannot call functions", server.name);
                continue;
            }
            if self.language == "cpp" {
                self.await_precompiled_headers(client)?;
            }
            let contenders =
                forms.map(|(name, form)| Contender::new(name, move |_| self.judge(client, form)));
            report::against_first(
                &title,
                &interleave(&contenders, pace).context(title.clone())?,
                target,
            );
        }
        Ok(())
    }

    /// Headers for optimised builds are precompiled in the background, once two builds have asked.
    fn await_precompiled_headers(&self, client: &Client) -> Result<()> {
        let cold = self.judge(client, Form::Program)?;
        for _ in 0..20 {
            if self.judge(client, Form::Program)? < cold / 2 {
                break;
            }
        }
        Ok(())
    }

    fn judge(&self, client: &Client, form: Form) -> Result<Duration> {
        let salt = fastrand::u32(1..1 << 30);
        let function = self.function.replace("SALT", &salt.to_string());
        let case = |_| {
            let numbers = Vec::from_iter((0..9).map(|_| fastrand::u32(..1000)));
            let mut sorted = numbers.clone();
            sorted.sort_unstable();
            let (words, answer) =
                (Vec::from_iter(numbers.iter().map(u32::to_string)), sorted[4] + salt);
            match form {
                Form::Program => {
                    json!({ "stdin": words.join(" "), "expected_output": answer.to_string() })
                }
                _ => json!({ "arguments": [numbers], "expected": answer }),
            }
        };
        let count = if let Form::Shared(count) = form { count } else { 1 };
        let cases = Value::from_iter((0..count).map(case));
        let mut body = json!({ "language": self.language, "optimize": true, "test_cases": cases });
        if let (Form::Program, [before, after]) = (form, self.program) {
            body["source_code"] = format!("{before}{function}{after}\n").into();
        } else {
            body["source_code"] = function.into();
            body["function"] = "median".into();
            body["share_process"] = matches!(form, Form::Shared(_)).into();
        }
        let reply = client.submit_and_wait(&body)?;
        ensure!(reply.body["tests_passed"] == count, "not every case passed: {}", reply.body);
        Ok(reply.took)
    }
}
