//! The envelopes. Each travels as an array: the encoded message, the payload in any number of
//! pieces, and for some a `MessagePort`. All of them are transferred.

use std::ops::Range;

use icesonde_core::coverage::Coverage;
use icesonde_core::subquery::SubqueryRequest;
use icesonde_core::{Cause, ListedFile, Problem, Result};
pub use serde::Serialize as Encodable;
pub use serde::de::DeserializeOwned as Decodable;

pub use crate::session::SessionId;
use crate::sql::{SqlCall, SqlJob};

crate::wire! {
    /// A message to a worker, from the page or from the SQL worker.
    pub enum ToWorker {
        /// Asks a question. The payload is the worker's own request enum, encoded.
        Ask {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
            /// The session that the message is about.
            session: SessionId,
        },
        /// Drops the work on a question, or ends a connection. No answer follows.
        Cancel {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
        },
        /// Has the worker answer the questions that come on the message's port, until the page
        /// cancels `id`.
        Connect {
            /// The number by which the page ends the connection.
            id: u32,
            /// Whether the connection has sessions of its own, which end with it.
            is_private: bool,
        },
        /// Asks for an empty answer at once, which shows that the worker is not busy.
        Ping {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
        },
        /// Lets go of all that the worker holds for a session.
        Close {
            /// The session that the message is about.
            session: SessionId,
        },
        /// Replies to a `Fetch`. The payload is the bytes read, or another worker's result.
        Fetched {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
            /// What was learnt besides the payload, or why the fetch failed.
            result: Result<Fetched>,
        },
        /// Asks a decoder to decode a manifest. The payload is the file.
        Decode {
            /// Where the file was read from.
            location: String,
            /// The encoded `ManifestTask`, which the page does not read.
            task: Vec<u8>,
        },
        /// Gives the SQL worker the port of a scanner, for the length of a job.
        UseScanner {
            /// The scanner's number. Scanner 0 holds the results, and the others only share scans.
            scanner: u8,
        },
        /// Starts a job in the SQL worker, which does one at a time.
        Start(SqlJob),
        /// Replies to a call of the SQL worker. The payload is the encoded `Result`.
        Reply {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
        },
    }

    /// A message from a worker, to the page or to whoever asked it.
    pub enum FromWorker {
        /// Answers a question. The payload is its encoded `Result`.
        Answer {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
        },
        /// Says how far the work on a question has come.
        Progress {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
            /// How much has been read so far.
            coverage: Coverage,
        },
        /// Asks the page for I/O, or to pass a request on.
        Fetch {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
            /// The session that the message is about.
            session: SessionId,
            /// The file or folder. It is empty for a request that is passed on.
            location: String,
            /// What the page is to do.
            what: Fetch,
        },
        /// Says that nobody waits for a fetch any more.
        Abandon {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
        },
        /// Ends a decoder's task. The payload's first piece is its encoded `Result`, which only the
        /// engine reads. The other pieces are the file, which the page gets back.
        Decoded,
        /// Asks the page for something that the SQL worker needs.
        Call {
            /// The number that pairs a request with its reply, chosen by the request's sender.
            id: u32,
            /// What the SQL worker needs.
            call: SqlCall,
        },
        /// Ends the SQL worker's job. The payload is the job's answer.
        Finished,
    }

    /// What a worker asks the page to do for it.
    pub enum Fetch {
        /// Read the whole file.
        Whole,
        /// Read these bytes of the file.
        Range(Range<u64>),
        /// Find the file's size.
        Size,
        /// List the files directly in the folder.
        List,
        /// List the files in the folder, and in every folder below it.
        ListAll,
        /// Read the whole file, and give it to a decoder to decode.
        Decoded {
            /// The encoded `ManifestTask`, which the page does not read.
            task: Vec<u8>,
            /// Whether the file has been decoded whole before.
            is_repeat: bool,
        },
        /// Put the scanner's question to the engine.
        Engine {
            /// The encoded `EngineRequest`.
            request: Vec<u8>,
        },
        /// Write for the writer. The payload is an encoded `WriteRequest`, and that of the reply
        /// its `WriteResponse`. Both types are the client's, which the SQL worker must not link.
        Write,
        /// Send nothing, but wait on the page's timer.
        Pause {
            /// The wait is at least this many milliseconds, and up to half as long again.
            ms: u32,
        },
        /// Run the writer's query. The payload of the reply is the encoded `SubqueryResult`.
        Query(SubqueryRequest),
        /// Put the writer's question to the scanner.
        Scanner {
            /// The encoded `ScannerRequest`.
            request: Vec<u8>,
        },
    }

    /// What a fetch found out, besides its payload.
    #[derive(Default)]
    pub struct Fetched {
        /// The whole file's size in bytes, if the store told it.
        pub file_size: Option<u64>,
        /// The files of a listing. It is empty for any other fetch.
        pub listed: Vec<ListedFile>,
    }
}

/// Serializes a message or a payload with postcard.
pub fn encode<T: Encodable>(message: &T) -> Vec<u8> {
    // Only a sequence of unknown length fails, and the empty message is reported when decoded.
    postcard::to_stdvec(message).unwrap_or_default()
}

/// Reads what [`encode`] wrote. An error means that the two sides disagree on the format.
pub fn decode<T: Decodable>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| {
        Problem::new(Cause::Crashed, "a worker's message was not understood")
            .with_remedy("Reload the page.")
    })
}
