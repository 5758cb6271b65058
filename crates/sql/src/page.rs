//! Calls to the page, and through it to the scanner.

use std::cell::RefCell;

use icesonde_core::Result;
use icesonde_core::relation::ReadTotals;
use icesonde_core::sql_text::EngineQueries;
use icesonde_protocol::calls::PendingCalls;
use icesonde_protocol::message::{FromWorker, SessionId, decode, encode};
use icesonde_protocol::question::{Question, ScannerRequest};
use icesonde_protocol::scan::ResultProgress;
use icesonde_protocol::sql::{NamesRequest, NamesResponse, ResolvedName, SqlCall};

type Outbox = Box<dyn Fn(&FromWorker, &[u8])>;

thread_local! {
    static OUTBOX: RefCell<Option<Outbox>> = RefCell::default();
    static CALLS: PendingCalls<Vec<u8>> = PendingCalls::default();
}

pub(crate) fn connect(outbox: Outbox) {
    OUTBOX.set(Some(outbox));
}

pub(crate) fn send(message: &FromWorker, payload: &[u8]) {
    OUTBOX.with_borrow(|outbox| {
        if let Some(outbox) = outbox {
            outbox(message, payload);
        }
    });
}

pub(crate) fn new_id() -> u32 {
    CALLS.with(PendingCalls::new_id)
}

pub(crate) fn deliver(id: u32, reply: Vec<u8>) {
    CALLS.with(|calls| calls.deliver(id, reply));
}

/// It is sent at once, not when it is first awaited.
fn call(call: SqlCall, payload: &[u8]) -> impl Future<Output = Result<Vec<u8>>> + use<> {
    let (id, reply) = CALLS.with(|calls| calls.open(()));
    send(&FromWorker::Call { id, call }, payload);
    reply
}

/// The scanner starts on it at once.
pub(crate) fn ask<Q: Question + Into<ScannerRequest>>(
    session: SessionId,
    question: Q,
) -> impl Future<Output = Result<Q::Answer>> {
    let reply = call(
        SqlCall::Scanner(session),
        &encode::<ScannerRequest>(&question.into()),
    );
    async { decode(&reply.await?)? }
}

pub(crate) async fn resolve(name: &[String]) -> Result<ResolvedName> {
    decode(&call(SqlCall::Resolve(name.to_vec()), &[]).await?)?
}

pub(crate) async fn list(listed: NamesRequest) -> Result<NamesResponse> {
    decode(&call(SqlCall::List(listed), &[]).await?)?
}

pub(crate) async fn begin(planned: ReadTotals, handoff: EngineQueries) -> Result<()> {
    decode(&call(SqlCall::Begin { planned, handoff }, &[]).await?)?
}

pub(crate) fn report(filled: ResultProgress) {
    send(
        &FromWorker::Call {
            id: new_id(),
            call: SqlCall::Report(filled),
        },
        &[],
    );
}
