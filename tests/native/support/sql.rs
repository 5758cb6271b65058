//! Runs the SQL worker on a thread of its own, and plays the page's part in a query.

use std::collections::{BTreeSet, VecDeque};
use std::rc::Rc;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread;

use icesonde_core::Result;
use icesonde_core::relation::TableVersionRef;
use icesonde_core::sql_text::SqlError;
use icesonde_core::subquery::PINNED_TABLE;
use icesonde_protocol::message::{FromWorker, ToWorker, decode, encode};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{ResolvedName, SqlCall, SqlJob};
use icesonde_sql::SqlWorker;
use icesonde_ui_model::listing::list_names;
use icesonde_ui_model::lookup::{FoundTable, resolve_name};
use icesonde_ui_model::names::{DEFAULT_CATALOG, OPEN_TABLE_ALIAS};

use super::session::{SCANNER_COUNT, Session, new_id};

/// The browser's worker has 32 MiB, and code that is not optimised needs several times as much.
const STACK_BYTES: usize = 512 << 20;

/// This is a message from the worker, with its payload.
type SentMessage = (FromWorker, Vec<u8>);

/// This connects a test's thread to its SQL worker.
struct WorkerChannel {
    to_worker: Sender<(ToWorker, Vec<u8>)>,
    /// For each message, this gives all that the worker sent before it fell idle.
    from_worker: Receiver<Vec<SentMessage>>,
}

thread_local! {
    static WORKER: WorkerChannel = WorkerChannel::start();
}

impl WorkerChannel {
    fn start() -> Self {
        let (to_worker, inbox) = channel();
        let (outbox, from_worker) = channel();
        let serve = move || {
            let (sender, sent) = channel();
            let worker = SqlWorker::new(move |message, payload| {
                drop(sender.send((message.clone(), payload.to_vec())))
            });
            for (message, payload) in inbox {
                worker.handle_message(message, payload);
                outbox.send(sent.try_iter().collect()).unwrap();
            }
        };
        thread::Builder::new()
            .stack_size(STACK_BYTES)
            .spawn(serve)
            .unwrap();
        Self {
            to_worker,
            from_worker,
        }
    }

    /// Sends a message, and returns all that the worker sends before it falls idle.
    fn exchange(&self, message: ToWorker, payload: Vec<u8>) -> Vec<SentMessage> {
        self.to_worker.send((message, payload)).unwrap();
        self.from_worker.recv().unwrap()
    }
}

/// This describes a query's result, whose rows the scanner of its open session holds.
pub struct QueryResult {
    /// The scanner holds the rows under this id.
    pub run: u32,
    /// This is the worker's last report of its rows and reads.
    pub filled: ResultProgress,
    /// The page shows these beside the result.
    pub notes: Vec<String>,
    /// This is true if a name in the query may lead to text files.
    pub reads_text: bool,
    /// This many scanners had a part in the query.
    pub scanners: usize,
}

/// This is a table's session, with the version to read.
pub type PinnedTable = (Rc<Session>, TableVersionRef);

/// Runs a query to its end, with no budget. `open` is `t`, and `pinned` is what the writer calls
/// [`PINNED_TABLE`].
pub async fn query(
    open: PinnedTable,
    pinned: Option<PinnedTable>,
    sql: &str,
) -> std::result::Result<QueryResult, SqlError> {
    let run = new_id();
    let job = SqlJob::Query {
        session: open.0.id,
        run,
        sql: sql.to_owned(),
    };
    let mut sessions = vec![open.0.clone()];
    let mut filled = ResultProgress::default();
    let mut reads_text = false;
    let mut scanners_asked = BTreeSet::new();
    let mut inbox =
        VecDeque::from(WORKER.with(|worker| worker.exchange(ToWorker::Start(job), Vec::new())));
    loop {
        let (id, call, payload) = match inbox
            .pop_front()
            .expect("the SQL worker stopped in the middle of a query")
        {
            (FromWorker::Call { id, call }, payload) => (id, call, payload),
            (FromWorker::Finished, answer) => {
                let notes = decode::<std::result::Result<_, SqlError>>(&answer).unwrap()?;
                return Ok(QueryResult {
                    run,
                    filled,
                    notes,
                    reads_text,
                    scanners: scanners_asked.len(),
                });
            }
            (other, _) => panic!("the SQL worker sent {other:?}"),
        };
        let reply = match call {
            SqlCall::Scanner {
                session: id,
                scanner,
            } => {
                let session = sessions.iter().find(|session| session.id == id).unwrap();
                scanners_asked.insert(scanner);
                let scanner = &session.scanners[usize::from(scanner)];
                scanner.answer(decode(&payload).unwrap()).await
            }
            SqlCall::AddScanners => encode(&Result::Ok(SCANNER_COUNT as u8)),
            SqlCall::Resolve(name) => {
                let resolved = match &pinned {
                    Some(pinned) if name == [PINNED_TABLE] => {
                        resolve(pinned, &[OPEN_TABLE_ALIAS.to_owned()], &mut sessions).await
                    }
                    _ => resolve(&open, &name, &mut sessions).await,
                };
                reads_text |= resolved
                    .as_ref()
                    .is_ok_and(|resolved| resolved.target.may_be_text());
                encode(&resolved)
            }
            SqlCall::List(listed) => encode(&list_names(&open.0.source, &[], listed).await),
            SqlCall::Begin { .. } => encode(&Result::Ok(())),
            SqlCall::Report(report) => {
                filled = report;
                continue;
            }
        };
        inbox.extend(WORKER.with(|worker| worker.exchange(ToWorker::Reply { id }, reply)));
    }
}

/// Finds what a name in a query means, and adds the session that reads it to `sessions`.
async fn resolve(
    open: &PinnedTable,
    name: &[String],
    sessions: &mut Vec<Rc<Session>>,
) -> Result<ResolvedName> {
    let FoundTable {
        other,
        metadata_table: part,
    } = resolve_name(&open.0.source, &[], DEFAULT_CATALOG, name, Session::start).await?;
    let (session, version) = match other {
        Some(other) => (other, TableVersionRef::Pinned(None)),
        None => open.clone(),
    };
    sessions.push(session.clone());
    Ok(ResolvedName {
        session: session.id,
        target: session.source.scan_target(version, part)?,
    })
}
