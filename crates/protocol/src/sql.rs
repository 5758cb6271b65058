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
        /// A catalog's view, whose own query is planned in its place.
        View(Box<CatalogView>),
    }

    /// The current version of a catalog's view.
    pub struct CatalogView {
        /// The levels of its name.
        pub name: Vec<String>,
        /// Its query.
        pub sql: String,
        /// The dialect of the query.
        pub dialect: String,
        /// What the page's statements call the view's catalog.
        pub catalog: String,
        /// What the engine that wrote the view calls that catalog, if the view says.
        pub default_catalog: Option<String>,
        /// The namespace of a table that the query names alone.
        pub default_namespace: Vec<String>,
        /// The view's columns.
        pub columns: Vec<ViewColumn>,
    }

    /// One column of a view.
    pub struct ViewColumn {
        /// Its name in the view.
        pub name: String,
        /// Its name in the result of the view's query.
        pub source: String,
    }
}

impl CatalogView {
    /// Gives a name from the view's query as a name that can only mean what the view's catalog has.
    pub fn qualified(&self, name: &[String]) -> Vec<String> {
        let is_own_catalog =
            |first: &String| *first == self.catalog || Some(first) == self.default_catalog.as_ref();
        let (namespace, rest) = match name {
            [_] => (&self.default_namespace[..], name),
            [first, rest @ ..] if rest.len() >= 2 && is_own_catalog(first) => (&[][..], rest),
            _ => (&[][..], name),
        };
        [std::slice::from_ref(&self.catalog), namespace, rest].concat()
    }
}

impl ResolvedTarget {
    /// Whether it is files that are not known to be Parquet. A folder's name does not tell.
    pub fn may_be_text(&self) -> bool {
        match self {
            Self::Files { location } => {
                FileType::from_location(location) != Some(FileType::Parquet)
            }
            Self::Table { .. } | Self::View(_) => false,
        }
    }
}
