//! The requests that a change needs beyond reading files. The writer words them, and the page signs and sends them.

use icesonde_core::Problem;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WriteRequest {
    /// The start of an object, with its ETag and the store's time.
    Get {
        location: String,
    },
    /// What is directly in a folder.
    List {
        folder: String,
    },
    /// With a condition it is sent only once. `version_header` is set to 0.
    Put {
        location: String,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        condition: Option<WriteCondition>,
        version_header: Option<String>,
    },
    /// One request of a multipart upload.
    Upload {
        location: String,
        step: MultipartStep,
    },
    /// `name` is the key below `folder`, exactly as it is listed.
    Delete {
        folder: String,
        name: String,
    },
    /// Sent only once, as the name may have a new owner by a second try.
    DeletePointer {
        location: String,
    },
    /// For at least this long, and up to half as long again.
    Pause {
        ms: u32,
    },
    /// The rest are for a REST catalog.
    Children {
        namespace: Vec<String>,
    },
    /// The metadata's location and, if wanted, its text. What the catalog vends stays on the page.
    Load {
        table: Vec<String>,
        with_metadata: bool,
    },
    Properties {
        namespace: Vec<String>,
    },
    /// Has the catalog draft a table without creating it, and gives the metadata's text.
    Stage {
        namespace: Vec<String>,
        body: String,
    },
    /// A POST of the body, or with none a DELETE. It is sent only once.
    Call {
        resource: RestResource,
        body: Option<String>,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MultipartStep {
    Begin,
    /// Numbered from 1.
    Part {
        id: String,
        number: u16,
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    Complete {
        id: String,
        etags: Vec<String>,
    },
    Abort {
        id: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WriteCondition {
    IsAbsent,
    HasEtag(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RestResource {
    Namespaces,
    Namespace(Vec<String>),
    /// These two take a namespace.
    Tables(Vec<String>),
    Register(Vec<String>),
    Table(Vec<String>),
    Rename,
}

/// An order that fails with an error was refused, or was never sent, unless it is one that is safe to repeat.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub enum WriteStatus {
    #[default]
    Done,
    Absent(Problem),
    /// A condition or a requirement did not hold.
    Conflict(Problem),
    /// It may have taken effect, or may yet.
    Unknown(Problem),
}

#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct WriteResponse {
    pub verdict: WriteStatus,
    /// An object's or a part's ETag, an upload's id, or a table's metadata location.
    pub version: Option<String>,
    /// By the server's clock, where CORS lets the page see it.
    pub date_ms: Option<i64>,
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
    pub children: Children,
}

/// Of a folder or a namespace.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Children {
    /// Folders, or namespaces.
    pub branches: Vec<String>,
    /// Files, or tables.
    pub leaves: Vec<String>,
    pub views: Vec<String>,
}

impl WriteRequest {
    pub(crate) fn writes(&self) -> bool {
        use WriteRequest::*;
        !matches!(
            self,
            Get { .. }
                | List { .. }
                | Pause { .. }
                | Children { .. }
                | Load { .. }
                | Properties { .. }
        )
    }
}

impl From<WriteStatus> for WriteResponse {
    fn from(verdict: WriteStatus) -> Self {
        Self {
            verdict,
            ..Self::default()
        }
    }
}
