//! The requests that a change needs beyond reading files. The writer words them, and the page signs
//! and sends them.

use icesonde_core::Problem;
use serde::{Deserialize, Serialize};

/// A request that the writer has the page make. Those up to `DeletePointer` are for the store, and
/// the rest for a REST catalog.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WriteRequest {
    /// Reads the start of an object, with its ETag and the store's time.
    Get {
        /// The object to read, of which at most 64 KiB come back.
        location: String,
    },
    /// Lists the files and folders that are directly in a folder.
    List {
        /// The folder's location, without a slash at its end.
        folder: String,
    },
    /// Writes a whole object. With a condition, it is sent only once.
    Put {
        /// The object to write.
        location: String,
        /// All that the object is to hold.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
        /// What must be true of the object for the write to take effect, if anything.
        condition: Option<WriteCondition>,
        /// The name of a header that is to be sent with the value 0, as an ECS catalog's objects
        /// need.
        version_header: Option<String>,
    },
    /// Makes one request of a multipart upload.
    Upload {
        /// The object that is being uploaded.
        location: String,
        /// Which request of the upload this is.
        step: MultipartStep,
    },
    /// Deletes an object, unless the settings forbid deleting files.
    Delete {
        /// The location of a folder that the object is below.
        folder: String,
        /// The object's key below `folder`, exactly as it is listed.
        name: String,
    },
    /// Deletes an ECS catalog's object. It is sent only once, as the name may have a new owner by a
    /// second try.
    DeletePointer {
        /// The `.table` or `.namespace` object to delete.
        location: String,
    },
    /// Lists the namespaces, tables and views that are directly in a namespace.
    Children {
        /// The namespace's levels, of which the catalog's root has none.
        namespace: Vec<String>,
    },
    /// Gets a table's metadata location. What the catalog vends stays on the page.
    Load {
        /// The namespace's levels, and then the table's own name.
        table: Vec<String>,
        /// Whether the response's body is to hold the metadata's text.
        with_metadata: bool,
    },
    /// Gets the catalog's JSON for a namespace, which has its properties.
    Properties {
        /// The namespace's levels.
        namespace: Vec<String>,
    },
    /// Has the catalog draft a table without creating it, and gives the metadata's text.
    Stage {
        /// The namespace's levels, and then the table's own name.
        table: Vec<String>,
        /// The JSON of the request to create the table.
        body: String,
    },
    /// Changes something in the catalog. It is sent only once, and only its status comes back.
    Call {
        /// The resource that the request goes to.
        resource: RestResource,
        /// The JSON to POST. With none, the request is a DELETE.
        body: Option<String>,
    },
}

/// One of the requests that make up a multipart upload.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum MultipartStep {
    /// Starts an upload, whose id comes back as the response's version.
    Begin,
    /// Sends one part, whose ETag comes back as the response's version.
    Part {
        /// The id that the upload got when it began.
        id: String,
        /// The part's position in the object, counted from 1.
        number: u16,
        /// All that the part holds.
        #[serde(with = "serde_bytes")]
        bytes: Vec<u8>,
    },
    /// Joins the parts into the object.
    Complete {
        /// The id that the upload got when it began.
        id: String,
        /// The ETag of each part, in the order of their numbers.
        etags: Vec<String>,
    },
    /// Discards the parts that were sent.
    Abort {
        /// The id that the upload got when it began.
        id: String,
    },
}

/// What the store must find for a write to take effect.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum WriteCondition {
    /// No object has the key, which is sent as `If-None-Match: *`.
    IsAbsent,
    /// The object still has this ETag, which is sent as `If-Match`.
    HasEtag(String),
}

/// A path of a REST catalog, below its prefix.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum RestResource {
    /// The list of namespaces, to which a new one is posted.
    Namespaces,
    /// The namespace with these levels.
    Namespace(Vec<String>),
    /// The list of this namespace's tables, to which a new one is posted.
    Tables(Vec<String>),
    /// The path at which an existing metadata file is registered in this namespace.
    Register(Vec<String>),
    /// The table of this whole name, to which a commit is posted.
    Table(Vec<String>),
    /// The path at which a table is renamed.
    Rename,
}

/// How a request ended. One that fails with an error instead was refused, or was never sent, unless
/// it is safe to repeat.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub enum WriteStatus {
    /// The request succeeded.
    #[default]
    Done,
    /// What the request names does not exist.
    Absent(Problem),
    /// A condition or a requirement did not hold.
    Conflict(Problem),
    /// The request may have taken effect, or may yet.
    Unknown(Problem),
}

/// The answer to a [`WriteRequest`]. A field that does not apply to the request is empty.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct WriteResponse {
    /// How the request ended.
    pub status: WriteStatus,
    /// An object's or a part's ETag, an upload's id, or a table's metadata location.
    pub version: Option<String>,
    /// The server's time in milliseconds since 1970, where CORS lets the page see it.
    pub date_ms: Option<i64>,
    /// The start of an object, a table's metadata, or the text of the server's reply.
    #[serde(with = "serde_bytes")]
    pub body: Vec<u8>,
    /// What a listing found.
    pub children: Children,
}

/// The names of what is directly in a folder or a namespace.
#[derive(Debug, Clone, PartialEq, Default, Serialize, Deserialize)]
pub struct Children {
    /// The folders in a folder, or the namespaces in a namespace.
    pub branches: Vec<String>,
    /// The files in a folder, or the tables in a namespace.
    pub leaves: Vec<String>,
    /// The views in a namespace of a REST catalog.
    pub views: Vec<String>,
}

impl WriteRequest {
    /// Whether the request may change anything, and so needs writing to be turned on.
    pub(crate) fn writes(&self) -> bool {
        !matches!(
            self,
            Self::Get { .. }
                | Self::List { .. }
                | Self::Children { .. }
                | Self::Load { .. }
                | Self::Properties { .. }
        )
    }
}

impl From<WriteStatus> for WriteResponse {
    fn from(verdict: WriteStatus) -> Self {
        Self {
            status: verdict,
            ..Self::default()
        }
    }
}
