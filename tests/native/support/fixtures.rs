//! Loads the tables of `tests/fixtures/*_cases.py`, and runs the checks that come with them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use icesonde_client::ConnectionSettings;
use serde::Deserialize;

use super::platform::{TestPlatform, WEB, store_settings};
use super::table::{Row, Rows, Table, text};
use super::{matches, python, sorted};

/// A case is a table that Python wrote, with what its queries must give.
#[derive(Clone, Deserialize)]
pub struct Case {
    /// This names the case within its module.
    pub name: String,
    /// This folder is served as the bucket `fixtures`.
    pub folder: PathBuf,
    /// This is the path of the metadata file, relative to `folder`.
    pub path: String,
    made_ms: i64,
    /// These are the queries that [`Self::check`] runs.
    pub checks: Vec<Check>,
}

/// A check is a query, with its rows in any order or with a pattern for its refusal.
#[derive(Clone, Deserialize)]
pub struct Check {
    /// The query calls the case's table `t`.
    pub sql: String,
    rows: Option<Vec<Row>>,
    refusal: Option<String>,
}

/// Returns the cases of `MODULE_cases.py`, which are loaded once in a process.
pub fn cases(module: &str) -> Vec<Case> {
    type Loaded = Arc<OnceLock<Vec<Case>>>;
    static MODULES: LazyLock<Mutex<HashMap<String, Loaded>>> = LazyLock::new(Mutex::default);
    let loaded = MODULES
        .lock()
        .unwrap()
        .entry(module.to_owned())
        .or_default()
        .clone();
    let load = || {
        let cache = std::env::var("ICESONDE_FIXTURES").expect("run the tests with ./x test rust");
        python::output(
            python::script("make_tables.py")
                .arg(cache)
                .arg(format!("{module}_cases")),
        )
    };
    loaded.get_or_init(load).clone()
}

/// Returns the module's case with this name, which must exist.
pub fn case(module: &str, name: &str) -> Case {
    cases(module)
        .into_iter()
        .find(|case| case.name == name)
        .unwrap_or_else(|| panic!("there is no case {name}"))
}

/// Opens the table at `path` in a folder, through a mock web server.
pub fn open_on_web(folder: &Path, path: &str) -> Table {
    let mut url = url::Url::parse(WEB).unwrap();
    url.path_segments_mut().unwrap().extend(path.split('/'));
    Table::open(
        &TestPlatform::new(folder),
        url.as_str(),
        ConnectionSettings::default(),
    )
}

impl Case {
    /// Opens the table on a web server, which cannot be listed. The clock stands at the time when
    /// the table was written.
    pub fn open(&self) -> Table {
        let table = open_on_web(&self.folder, &self.path);
        table.platform.fixed_now_ms.set(Some(self.made_ms));
        table
    }

    /// Opens the table as [`Self::open`] does, but in a bucket, which can be listed.
    pub fn open_on_s3(&self) -> Table {
        let platform = TestPlatform::new(self.folder.parent().unwrap());
        platform.fixed_now_ms.set(Some(self.made_ms));
        Table::open(
            &platform,
            &format!("s3://fixtures/{}", self.path),
            store_settings(),
        )
    }

    /// Fails with every check that does not hold. Returns each check's rows, or `None` if it was
    /// refused.
    #[track_caller]
    pub fn check(&self, table: &Table) -> Vec<Option<Rows>> {
        let mut faults = Vec::new();
        let mut answers = Vec::new();
        for Check { sql, rows, refusal } in &self.checks {
            let answer = table.sql_at(None, sql);
            let is_right = match (&answer, rows, refusal) {
                (Ok(found), Some(rows), _) => sorted(&found.rows) == sorted(rows),
                (Err(problem), _, Some(pattern)) => matches(problem, pattern),
                _ => false,
            };
            if !is_right {
                let found = answer.as_ref().map_or_else(ToString::to_string, Rows::text);
                let wanted = rows.as_deref().map(text).or(refusal.clone()).unwrap();
                faults.push(format!(
                    "{sql:.300}\n  gave   {found:.2000}\n  wanted {wanted:.2000}"
                ));
            }
            answers.push(answer.ok());
        }
        assert!(faults.is_empty(), "{}:\n{}", self.name, faults.join("\n"));
        answers
    }
}
