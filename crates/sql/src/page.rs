//! Makes calls to the page and to the scanners.

use std::cell::RefCell;

use icesonde_core::Result;
use icesonde_core::relation::ReadTotals;
use icesonde_core::sql_text::EngineQueries;
use icesonde_protocol::calls::PendingCalls;
use icesonde_protocol::message::{FromWorker, SessionId, decode, encode};
use icesonde_protocol::question::{Question, ScannerRequest};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlCall};

/// Carries a message and its payload to the page.
type Outbox = Box<dyn Fn(&FromWorker, &[u8])>;

thread_local! {
    static OUTBOX: RefCell<Option<Outbox>> = RefCell::default();
    static CALLS: PendingCalls<Vec<u8>> = PendingCalls::default();
}

/// Sets where this thread's messages go from now on.
pub(crate) fn connect(outbox: Outbox) {
    OUTBOX.set(Some(outbox));
}

/// Sends a message to the page. Before [`connect`], the message is dropped.
pub(crate) fn send(message: &FromWorker, payload: &[u8]) {
    OUTBOX.with_borrow(|outbox| {
        if let Some(outbox) = outbox {
            outbox(message, payload);
        }
    });
}

/// Returns a number that no earlier call or scan pass of this thread has had.
pub(crate) fn new_id() -> u32 {
    CALLS.with(PendingCalls::new_id)
}

/// Hands the page's reply to the call that waits for it.
pub(crate) fn deliver(id: u32, reply: Vec<u8>) {
    CALLS.with(|calls| calls.deliver(id, reply));
}

/// Forgets the calls that a job has left unanswered, such as those for batches past its limit.
pub(crate) fn drop_open_calls() {
    CALLS.with(|calls| {
        for id in calls.ids_where(|()| true) {
            calls.cancel(id);
        }
    });
}

/// Sends a call at once, and not when its reply is first awaited.
fn call(call: SqlCall, payload: &[u8]) -> impl Future<Output = Result<Vec<u8>>> + use<> {
    let (id, reply) = CALLS.with(|calls| calls.open(()));
    send(&FromWorker::Call { id, call }, payload);
    reply
}

/// Asks the first scanner a question about `session`, which is sent before the answer is awaited.
pub(crate) fn ask<Q: Question + Into<ScannerRequest>>(
    session: SessionId,
    question: Q,
) -> impl Future<Output = Result<Q::Answer>> {
    ask_scanner(0, session, question)
}

/// Does as [`ask`], of the scanner with this number.
pub(crate) fn ask_scanner<Q: Question + Into<ScannerRequest>>(
    scanner: u8,
    session: SessionId,
    question: Q,
) -> impl Future<Output = Result<Q::Answer>> {
    let payload = encode::<ScannerRequest>(&question.into());
    let reply = call(SqlCall::Scanner { session, scanner }, &payload);
    async { decode(&reply.await?)? }
}

/// Has the page start the scanners that share long scans, and returns how many there are in all.
pub(crate) async fn add_scanners() -> Result<u8> {
    decode(&call(SqlCall::AddScanners, &[]).await?)?
}

/// Asks the page which table or files a name in `FROM` means.
pub(crate) async fn resolve(name: &[String]) -> Result<ResolvedName> {
    decode(&call(SqlCall::Resolve(name.to_vec()), &[]).await?)?
}

/// Asks the page for the names of tables or of namespaces.
pub(crate) async fn list(request: NamesRequest) -> Result<NamesResponse> {
    decode(&call(SqlCall::List(request), &[]).await?)?
}

/// Tells the page what the query plans to read and how other engines would write it, and waits
/// until the query may run.
pub(crate) async fn begin(planned: ReadTotals, handoff: EngineQueries) -> Result<()> {
    decode(&call(SqlCall::Begin { planned, handoff }, &[]).await?)?
}

/// Tells the page how far the result has come. The page does not reply.
pub(crate) fn report(progress: ResultProgress) {
    let message = FromWorker::Call {
        id: new_id(),
        call: SqlCall::Report(progress),
    };
    send(&message, &[]);
}
