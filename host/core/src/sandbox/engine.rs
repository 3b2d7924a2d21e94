//! An engine that is linked, and ready to be instantiated.

use std::sync::Arc;

use wasmtime::component::{Component, HasSelf, Linker};

use super::instance::{Host, Instance, Linked};
use super::limits;
use crate::error::Error;
use crate::wit::{self, approval, inquiry};

/// wasmtime finds an interface under any version that is compatible with the one that is named.
const INQUIRY: &str = "callgate:policy/inquiry@0.1.0";

#[derive(Clone)]
pub struct Engine {
    linked: Arc<Linked>,
    pub digest: Arc<str>,
}

impl Engine {
    pub(crate) fn new(component: &Component, digest: &str) -> wasmtime::Result<Self> {
        let mut linker = Linker::<Host>::new(component.engine());
        wit::Known::add_to_linker::<_, HasSelf<_>>(&mut linker, |host| host)?;
        let pre = linker.instantiate_pre(component)?;
        let approval = approval::GuestIndices::new(&pre)?;
        // An engine may lack this interface, but one that has it must have it whole.
        let inquiry = match component.get_export_index(None, INQUIRY) {
            Some(_) => Some(inquiry::GuestIndices::new(&pre)?),
            None => None,
        };
        Ok(Self { linked: Arc::new(Linked { pre, approval, inquiry }), digest: digest.into() })
    }

    pub fn instance(&self) -> Result<Instance, Error> {
        Instance::new(&self.linked).map_err(limits::stopped)
    }

    /// Whether it has every interface of `world engine`, with the right types.
    pub(super) fn check_world(&self) -> wasmtime::Result<()> {
        let mut instance = Instance::new(&self.linked)?;
        instance.bind_progress()?;
        instance.bind_authoring()?;
        instance.bind_runner()?;
        instance.bind_amendments()?;
        instance.bind_accounting()?;
        instance.bind_confinement()?;
        instance.bind_approvers()?;
        instance.bind_floors()?;
        Ok(())
    }
}
