//! One instance of an engine, within limits of fuel and memory. After an error it must be dropped.
//!
//! Each interface is bound by itself. Every call needs `approval`, and the others wait until they are used.

use std::mem;

use wasmtime::Store;
use wasmtime::component::{self, InstancePre};

use super::limits::{self, CALL_FUEL, Limits};
use crate::error::Error;
use crate::wit::{
    self, accounting, amendments, approval, approvers, authoring, confinement, floors, inquiry, minimums, progress,
    runner,
};
use crate::world::{APPROVERS, AddedFolders, CONFINEMENT, Observations, View};

const MEBIBYTES: usize = 512;
/// An instance that has grown past this is not kept for the next call.
const KEPT_BYTES: usize = 64 << 20;
/// The limits of `wit/inquiry.wit`.
const ROUNDS: usize = 8;
const FACTS: usize = 256;
const AMENDMENTS: &str = "callgate:policy/amendments@0.1.0";
const ACCOUNTING: &str = "callgate:policy/accounting@0.1.0";
const FLOORS: &str = "callgate:policy/floors@0.1.0";

pub(crate) struct Host {
    limits: Limits,
    view: View,
}

impl wit::paths::Host for Host {
    fn resolve(&mut self, path: String) -> wit::Location {
        self.view.locate(path)
    }
}

impl wit::types::Host for Host {}

/// What all instances of one engine share.
pub(super) struct Linked {
    pub(super) pre: InstancePre<Host>,
    pub(super) approval: approval::GuestIndices,
    pub(super) inquiry: Option<inquiry::GuestIndices>,
}

pub struct Instance {
    pub(crate) added_folders: Option<AddedFolders>,
    store: Store<Host>,
    instance: component::Instance,
    approval: approval::Guest,
    inquiry: Option<inquiry::Guest>,
    progress: Option<progress::Guest>,
    confinement: Option<confinement::Guest>,
}

impl Instance {
    pub(super) fn new(linked: &Linked) -> wasmtime::Result<Self> {
        let mut store = Store::new(linked.pre.engine(), Host { limits: Limits::new(MEBIBYTES), view: View::Live });
        store.limiter(|host| &mut host.limits);
        store.set_fuel(CALL_FUEL)?;
        let instance = linked.pre.instantiate(&mut store)?;
        let approval = linked.approval.load(&mut store, &instance)?;
        let inquiry = linked.inquiry.as_ref().map(|indices| indices.load(&mut store, &instance)).transpose()?;
        Ok(Self { added_folders: None, store, instance, approval, inquiry, progress: None, confinement: None })
    }

    pub(crate) fn is_small(&self) -> bool {
        self.store.data().limits.bytes() <= KEPT_BYTES
    }

    /// Does some work with this view of the world, again and again until the engine has no question left.
    pub fn observing<T>(
        &mut self,
        view: View,
        work: impl FnMut(&mut Self) -> Result<T, Error>,
    ) -> Result<(T, Observations), Error> {
        self.viewing(view, |instance| instance.answering(work))
    }

    /// Does some work with this view of the paths, and tells the engine no fact.
    pub(super) fn viewing<T>(
        &mut self,
        view: View,
        work: impl FnOnce(&mut Self) -> Result<T, Error>,
    ) -> Result<(T, Observations), Error> {
        self.store.data_mut().view = view;
        let result = work(self);
        let view = mem::take(&mut self.store.data_mut().view);
        Ok((result?, view.into_notes()))
    }

    fn answering<T>(&mut self, mut work: impl FnMut(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let Some(inquiry) = self.inquiry.clone() else { return work(self) };
        let mut facts = Vec::new();
        for _ in 0..=ROUNDS {
            let result = work(self)?;
            let questions = fuelled(&mut self.store, CALL_FUEL, |store| inquiry.call_take_questions(store))?;
            if questions.is_empty() {
                if !facts.is_empty() {
                    fuelled(&mut self.store, CALL_FUEL, |store| inquiry.call_tell(store, &[]))?;
                }
                return Ok(result);
            }
            if facts.len() + questions.len() > FACTS {
                break;
            }
            for question in questions {
                let answer = self.store.data_mut().view.answer(&question, self.added_folders.as_ref());
                facts.push(inquiry::Fact { question, answer });
            }
            fuelled(&mut self.store, CALL_FUEL, |store| inquiry.call_tell(store, &facts))?;
        }
        Err(Error::Engine(format!("the call takes more than {ROUNDS} rounds of questions, or {FACTS} facts")))
    }

    pub(super) fn bind_progress(&mut self) -> wasmtime::Result<progress::Guest> {
        progress::GuestIndices::new(&self.instance.instance_pre(&self.store))?.load(&mut self.store, &self.instance)
    }

    pub(super) fn bind_authoring(&mut self) -> wasmtime::Result<authoring::Guest> {
        authoring::GuestIndices::new(&self.instance.instance_pre(&self.store))?.load(&mut self.store, &self.instance)
    }

    pub(super) fn bind_runner(&mut self) -> wasmtime::Result<runner::Guest> {
        runner::GuestIndices::new(&self.instance.instance_pre(&self.store))?.load(&mut self.store, &self.instance)
    }

    fn bind_minimums(&mut self) -> wasmtime::Result<minimums::Guest> {
        minimums::GuestIndices::new(&self.instance.instance_pre(&self.store))?.load(&mut self.store, &self.instance)
    }

    /// An engine may lack this interface, but one that has it must have it whole.
    fn bind_optional<G>(
        &mut self,
        name: &str,
        bind: impl FnOnce(&InstancePre<Host>, &mut Store<Host>, &component::Instance) -> wasmtime::Result<G>,
    ) -> wasmtime::Result<Option<G>> {
        let pre = self.instance.instance_pre(&self.store);
        let is_exported = pre.component().get_export_index(None, name).is_some();
        is_exported.then(|| bind(&pre, &mut self.store, &self.instance)).transpose()
    }

    pub(super) fn bind_amendments(&mut self) -> wasmtime::Result<Option<amendments::Guest>> {
        self.bind_optional(AMENDMENTS, |pre, store, instance| amendments::GuestIndices::new(pre)?.load(store, instance))
    }

    pub(super) fn bind_accounting(&mut self) -> wasmtime::Result<Option<accounting::Guest>> {
        self.bind_optional(ACCOUNTING, |pre, store, instance| accounting::GuestIndices::new(pre)?.load(store, instance))
    }

    pub(super) fn bind_confinement(&mut self) -> wasmtime::Result<Option<confinement::Guest>> {
        self.bind_optional(CONFINEMENT, |pre, store, instance| {
            confinement::GuestIndices::new(pre)?.load(store, instance)
        })
    }

    pub(super) fn bind_approvers(&mut self) -> wasmtime::Result<Option<approvers::Guest>> {
        self.bind_optional(APPROVERS, |pre, store, instance| approvers::GuestIndices::new(pre)?.load(store, instance))
    }

    pub(super) fn bind_floors(&mut self) -> wasmtime::Result<Option<floors::Guest>> {
        self.bind_optional(FLOORS, |pre, store, instance| floors::GuestIndices::new(pre)?.load(store, instance))
    }

    /// A confined command makes many calls, so this binding is kept.
    pub(super) fn in_confinement<T>(
        &mut self,
        call: impl FnOnce(&confinement::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        if self.confinement.is_none() {
            self.confinement = self.bind_confinement().map_err(limits::stopped)?;
        }
        let Some(confinement) = &self.confinement else {
            return Err(Error::Input(
                "the engine that is in force cannot confine. Update or remove that module".into(),
            ));
        };
        fuelled(&mut self.store, CALL_FUEL, |store| call(confinement, store))
    }

    /// Absent if the engine lacks the interface.
    pub(super) fn in_amendments<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&amendments::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<Option<T>, Error> {
        let Some(amendments) = self.bind_amendments().map_err(limits::stopped)? else { return Ok(None) };
        fuelled(&mut self.store, fuel, |store| call(&amendments, store)).map(Some)
    }

    /// Absent if the engine lacks the interface.
    pub(super) fn in_accounting<T>(
        &mut self,
        call: impl FnOnce(&accounting::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<Option<T>, Error> {
        let Some(accounting) = self.bind_accounting().map_err(limits::stopped)? else { return Ok(None) };
        fuelled(&mut self.store, CALL_FUEL, |store| call(&accounting, store)).map(Some)
    }

    /// Absent if the engine lacks the interface.
    pub(super) fn in_approvers<T>(
        &mut self,
        call: impl FnOnce(&approvers::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<Option<T>, Error> {
        let Some(approvers) = self.bind_approvers().map_err(limits::stopped)? else { return Ok(None) };
        fuelled(&mut self.store, CALL_FUEL, |store| call(&approvers, store)).map(Some)
    }

    /// Absent if the engine lacks the interface.
    pub(super) fn in_floors<T>(
        &mut self,
        call: impl FnOnce(&floors::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<Option<T>, Error> {
        let Some(floors) = self.bind_floors().map_err(limits::stopped)? else { return Ok(None) };
        fuelled(&mut self.store, CALL_FUEL, |store| call(&floors, store)).map(Some)
    }

    pub(super) fn in_approval<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&approval::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        fuelled(&mut self.store, fuel, |store| call(&self.approval, store))
    }

    /// A reducer makes many calls, so this binding is kept.
    pub(super) fn in_progress<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&progress::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let progress = match self.progress.take() {
            Some(progress) => progress,
            None => self.bind_progress().map_err(limits::stopped)?,
        };
        let progress = self.progress.insert(progress);
        fuelled(&mut self.store, fuel, |store| call(progress, store))
    }

    pub(super) fn in_authoring<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&authoring::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let authoring = self.bind_authoring().map_err(limits::stopped)?;
        fuelled(&mut self.store, fuel, |store| call(&authoring, store))
    }

    /// Only the built-in engine is asked, and it has the interface.
    pub(super) fn in_minimums<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&minimums::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let minimums = self.bind_minimums().map_err(limits::stopped)?;
        fuelled(&mut self.store, fuel, |store| call(&minimums, store))
    }

    pub(super) fn in_runner<T>(
        &mut self,
        fuel: u64,
        call: impl FnOnce(&runner::Guest, &mut Store<Host>) -> wasmtime::Result<T>,
    ) -> Result<T, Error> {
        let runner = self.bind_runner().map_err(limits::stopped)?;
        fuelled(&mut self.store, fuel, |store| call(&runner, store))
    }
}

fn fuelled<T>(
    store: &mut Store<Host>,
    fuel: u64,
    call: impl FnOnce(&mut Store<Host>) -> wasmtime::Result<T>,
) -> Result<T, Error> {
    store.set_fuel(fuel).and_then(|()| call(store)).map_err(limits::stopped)
}
