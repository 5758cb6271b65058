//! What the page and the SQL worker say to each other. The worker reaches the engine through the page.

use icesonde_core::FileType;
use icesonde_core::relation::{MetadataTable, ReadTotals, TableVersionRef};
use icesonde_core::sql_text::EngineQueries;

use crate::grid::ResultQuery;
use crate::scan::ResultProgress;
use crate::session::SessionId;

crate::wire! {
    /// Its answer is a `Result<_, SqlError>`.
    pub enum SqlJob {
        /// Fills the result `run` of `session`, and answers with notes for the user.
        Query { session: SessionId, run: u32, sql: String },
        /// Answers with the file's bytes.
        WriteParquet { session: SessionId, query: ResultQuery },
    }

    pub enum SqlCall {
        /// The payload is an encoded request for the scanner, and the reply is its answer.
        Scanner(SessionId),
        /// The reply is a `Result<Resolved>`.
        Resolve(Vec<String>),
        /// The reply is a `Result<Names>`.
        List(NamesRequest),
        /// The reply is a `Result<()>`, which comes once the user has agreed to what is planned.
        Begin { planned: ReadTotals, handoff: EngineQueries },
        /// There is no reply.
        Report(ResultProgress),
    }

    /// What `SHOW TABLES` or `SHOW SCHEMAS` asks for.
    pub enum NamesRequest {
        /// With no namespace, those beside the open table.
        Tables { namespace: Vec<String> },
        Namespaces,
    }

    pub struct NamesResponse {
        pub names: Vec<String>,
        /// Why the list may lack some.
        pub note: Option<String>,
    }

    /// What a name in FROM means.
    pub struct ResolvedName {
        pub session: SessionId,
        pub target: ResolvedTarget,
    }

    pub enum ResolvedTarget {
        /// `version` is the page's pin, for the open table. `name` is how other engines would know it.
        Table { name: Vec<String>, version: TableVersionRef, part: Option<MetadataTable> },
        Files { location: String },
    }



}

impl ResolvedTarget {
    /// A folder's name does not tell.
    pub fn may_be_text(&self) -> bool {
        matches!(self, Self::Files { location } if FileType::of(location) != Some(FileType::Parquet))
    }
}
