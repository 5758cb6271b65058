//! The envelopes. Each travels as `[encoded message, payload]`, and both buffers are transferred.

use std::ops::Range;

use icesonde_core::coverage::Coverage;
use icesonde_core::subquery::SubqueryRequest;
use icesonde_core::{Cause, ListedFile, Problem, Result};
use serde::Serialize;
pub use serde::de::DeserializeOwned as Decodable;

pub use crate::session::SessionId;
use crate::sql::{SqlCall, SqlJob};

crate::wire! {
    pub enum ToWorker {
        /// The payload is the encoded `Request`.
        Ask { id: u32, session: SessionId },
        /// No answer follows.
        Cancel { id: u32 },
        Close { session: SessionId },
        /// The payload is the bytes read, or a helper's result.
        Fetched { id: u32, result: Result<Fetched> },
        /// To a helper. The payload is the file.
        Decode { location: String, task: Vec<u8> },
        /// To the SQL worker, which does one at a time.
        Start(SqlJob),
        /// To the SQL worker. The payload is the encoded `Result` of its call.
        Reply { id: u32 },
    }

    pub enum FromWorker {
        /// The payload is the question's encoded `Result`.
        Answer { id: u32 },
        Progress { id: u32, coverage: Coverage },
        Fetch { id: u32, session: SessionId, location: String, what: Fetch },
        Abandon { id: u32 },
        /// From a helper. The payload is its encoded `Result`, which only the engine reads.
        Decoded,
        /// From the SQL worker.
        Call { id: u32, call: SqlCall },
        /// From the SQL worker. The payload is its job's answer.
        Finished,
    }

    pub enum Fetch {
        Whole,
        Range(Range<u64>),
        Size,
        List,
        ListAll,
        /// Read the whole file and give it to a helper with this task. A repeat has been decoded whole before.
        Decoded { task: Vec<u8>, is_repeat: bool },
        /// From the scanner: put this encoded `Request` to the engine.
        Relayed { request: Vec<u8> },
        /// From the writer. The payload is an encoded `Order`, and that of the reply its `Receipt`. Both types are the
        /// client's, which the SQL worker must not link.
        Write,
        /// From the writer. The payload of the reply is the encoded `Queried`.
        Query(SubqueryRequest),
        /// From the writer: put this encoded `Request` to the scanner.
        Scanner { request: Vec<u8> },
    }

    #[derive(Default)]
    pub struct Fetched {
        pub file_size: Option<u64>,
        pub listed: Vec<ListedFile>,
    }
}

pub fn encode<T: Serialize>(message: &T) -> Vec<u8> {
    // Only a sequence of unknown length fails, and an empty message is reported when it is decoded.
    postcard::to_stdvec(message).unwrap_or_default()
}

pub fn decode<T: Decodable>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|_| {
        Problem::new(Cause::Crashed, "a worker's message was not understood")
            .remedy("Reload the page.")
    })
}
