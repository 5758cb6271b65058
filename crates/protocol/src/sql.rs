//! What the page and the SQL worker say to each other.

use icesonde_core::FileType;
use icesonde_core::relation::{MetadataTable, ReadTotals, TableVersionRef};
use icesonde_core::sql_text::EngineQueries;

use crate::grid::ResultQuery;
use crate::scan::ResultProgress;
use crate::session::SessionId;

crate::wire! {
    /// A job for the SQL worker. Its answer is a `Result<_, SqlError>`.
    pub enum SqlJob {
        /// Fills the result `run` of `session`, and answers with notes for the user.
        Query {
            /// The session that the message is about.
            session: SessionId,
            /// The number of the run, which whoever scans has picked.
            run: u32,
            /// The text of the query.
            sql: String,
        },
        /// Writes a result as Parquet, and answers with the file's bytes.
        WriteParquet {
            /// The session that the message is about.
            session: SessionId,
            /// The grid, with its sort and search.
            query: ResultQuery,
        },
    }

    /// What the SQL worker asks for during a job.
    pub enum SqlCall {
        /// Goes straight to a scanner. The payload is an encoded request, and the reply its answer.
        Scanner {
            /// The session that the request is about.
            session: SessionId,
            /// The scanner's number. Scanner 0 holds the results.
            scanner: u8,
        },
        /// Asks for all the scanners that the computer has cores for. The reply is their number,
        /// with the first counted, as a `Result<u8>`.
        AddScanners,
        /// Asks what a name in FROM means. The reply is a `Result<ResolvedName>`.
        Resolve(Vec<String>),
        /// Asks for names to list. The reply is a `Result<NamesResponse>`.
        List(NamesRequest),
        /// Asks to start reading. The reply is a `Result<()>`, which comes once the user has agreed
        /// to what is planned.
        Begin {
            /// The most that the query's scans may read.
            planned: ReadTotals,
            /// The same query for other engines to run.
            handoff: EngineQueries,
        },
        /// Says how far the result has come. There is no reply.
        Report(ResultProgress),
    }

    /// What `SHOW TABLES` or `SHOW SCHEMAS` asks for.
    pub enum NamesRequest {
        /// Asks for the tables of a namespace.
        Tables {
            /// The namespace's levels. With none, it is that of the open table.
            namespace: Vec<String>,
        },
        /// Asks for the top-level namespaces.
        Namespaces,
    }

    /// The answer to a [`NamesRequest`].
    pub struct NamesResponse {
        /// The names, sorted and without repeats.
        pub names: Vec<String>,
        /// Why the list may lack some.
        pub note: Option<String>,
    }

    /// What a name in FROM means.
    pub struct ResolvedName {
        /// The session through which the target is read.
        pub session: SessionId,
        /// The table or files to scan.
        pub target: ResolvedTarget,
    }

    /// What is scanned for a name in FROM.
    pub enum ResolvedTarget {
        /// An Iceberg table, or one of its metadata tables.
        Table {
            /// The name by which other engines would know the table.
            name: Vec<String>,
            /// The version to read, which for the open table is the page's pin.
            version: TableVersionRef,
            /// The metadata table to read. `None` means the table's own rows.
            part: Option<MetadataTable>,
        },
        /// Files that are no Iceberg table.
        Files {
            /// The location of one file, or of a folder.
            location: String,
        },
    }
}

impl ResolvedTarget {
    /// Whether it is files that are not known to be Parquet. A folder's name does not tell.
    pub fn may_be_text(&self) -> bool {
        match self {
            Self::Files { location } => {
                FileType::from_location(location) != Some(FileType::Parquet)
            }
            Self::Table { .. } => false,
        }
    }
}
