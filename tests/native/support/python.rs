//! Runs the scripts in `tests/fixtures`, for which `./x test` puts a Python on `PATH`.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

/// Returns the repository's root folder.
pub fn project() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
        .to_owned()
}

/// Returns a command that runs the script with this file name.
pub fn script(name: &str) -> Command {
    let mut command = Command::new("python");
    command.arg(project().join("tests/fixtures").join(name));
    command
}

/// Runs a command, which must succeed, and parses the JSON that it prints.
pub fn output<T: DeserializeOwned>(command: &mut Command) -> T {
    let output = command
        .output()
        .expect("there is no python: run the tests with ./x test rust");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice(&output.stdout).unwrap()
}

/// A peer is a PyIceberg process, the other reader and writer of a store's folder.
pub struct Peer {
    child: Child,
    replies: BufReader<ChildStdout>,
}

impl Peer {
    /// Starts `peer.py` on the folder. The process is killed when the peer is dropped.
    pub fn start(folder: &Path) -> Self {
        let mut child = script("peer.py")
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        Self {
            replies: BufReader::new(child.stdout.take().unwrap()),
            child,
        }
    }

    /// Calls a function of `peer.py`. `call` lists its name and its arguments. The error is
    /// Python's traceback.
    pub fn call(&mut self, call: &Json) -> Result<Json, String> {
        writeln!(self.child.stdin.as_mut().unwrap(), "{call}").unwrap();
        let mut line = String::new();
        self.replies.read_line(&mut line).unwrap();
        let reply: Json = serde_json::from_str(&line).expect("peer.py has stopped");
        match reply["error"].as_str() {
            Some(traceback) => Err(traceback.to_owned()),
            None => Ok(reply["result"].clone()),
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        drop(self.child.kill());
        drop(self.child.wait());
    }
}
