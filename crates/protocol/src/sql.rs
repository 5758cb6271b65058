//! What the page and the SQL worker say to each other. The worker reaches the engine through the page.

use icesonde_core::FileType;
use icesonde_core::Problem;

use crate::grid::GridQuery;
use crate::message::SessionId;
use crate::scan::{Filled, MetadataTable, Reads, Version};

crate::wire! {
    /// Its answer is a `Result<_, SqlError>`.
    pub enum Job {
        /// Fills the result `run` of `session`, and answers with notes for the user.
        Query { session: SessionId, run: u32, sql: String },
        /// Answers with the file's bytes.
        WriteParquet { session: SessionId, query: GridQuery },
    }

    pub enum Call {
        /// The payload is an encoded request for the scanner, and the reply is its answer.
        Scanner(SessionId),
        /// The reply is a `Result<Resolved>`.
        Resolve(Vec<String>),
        /// The reply is a `Result<Names>`.
        List(Listed),
        /// The reply is a `Result<()>`, which comes once the user has agreed to what is planned.
        Begin { planned: Reads, handoff: Handoff },
        /// There is no reply.
        Report(Filled),
    }

    /// What `SHOW TABLES` or `SHOW SCHEMAS` asks for.
    pub enum Listed {
        /// With no namespace, those beside the open table.
        Tables { namespace: Vec<String> },
        Namespaces,
    }

    pub struct Names {
        pub names: Vec<String>,
        /// Why the list may lack some.
        pub note: Option<String>,
    }

    /// What a name in FROM means.
    pub struct Resolved {
        pub session: SessionId,
        pub target: Target,
    }

    pub enum Target {
        /// `version` is the page's pin, for the open table. `name` is how other engines would know it.
        Table { name: Vec<String>, version: Version, part: Option<MetadataTable> },
        Files { location: String },
    }

    /// The same query for other engines. One is empty if that engine has no such query.
    #[derive(Default)]
    pub struct Handoff {
        pub spark: String,
        pub trino: String,
    }

    pub struct SqlError {
        pub problem: Problem,
        pub place: Option<Place>,
    }

    /// Counted in characters of the query, from 0.
    #[derive(Copy, Eq)]
    pub struct Place {
        pub start: u32,
        pub end: u32,
    }
}

impl From<Problem> for SqlError {
    fn from(problem: Problem) -> Self {
        Self { problem, place: None }
    }
}

impl SqlError {
    /// How a file was read is often why its query fails, so the notes follow the remedy.
    #[must_use]
    pub fn with_notes(mut self, notes: &[String]) -> Self {
        if !notes.is_empty() {
            self.problem.remedy = format!("{} Note: {}", self.problem.remedy, notes.join(" ")).trim().to_owned();
        }
        self
    }
}

impl Target {
    /// A folder's name does not tell.
    pub fn may_be_text(&self) -> bool {
        matches!(self, Self::Files { location } if FileType::of(location) != Some(FileType::Parquet))
    }
}
