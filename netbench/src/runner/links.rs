//! The emulated links of a run.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use linkemu::{Backend, Link};

use crate::Result;
use crate::case::LinkSpec;

/// Each open link holds a process, a thread and some file descriptors.
const MAX_OPEN: usize = 16;

pub(super) struct Links<'a> {
    backend: Backend,
    specs: &'a [LinkSpec],
    open: HashMap<usize, Link>,
}

impl<'a> Links<'a> {
    /// Opens every link once, so that one which cannot be made stops the run before it begins.
    pub fn new(backend: Backend, specs: &'a [LinkSpec]) -> Result<Self> {
        let mut links = Self {
            backend,
            specs,
            open: HashMap::new(),
        };
        specs
            .iter()
            .try_for_each(|spec| backend.check(&spec.model()))?;
        (0..specs.len()).try_for_each(|index| links.get(index).map(drop))?;
        Ok(links)
    }

    pub fn get(&mut self, index: usize) -> Result<&Link> {
        if self.open.len() == MAX_OPEN && !self.open.contains_key(&index) {
            self.open.clear();
        }
        Ok(match self.open.entry(index) {
            Entry::Occupied(link) => link.into_mut(),
            Entry::Vacant(entry) => {
                let mut model = self.specs[index].model();
                // A fixed seed would repeat the same losses in every run and after every reopening.
                model.seed = fastrand::u64(..);
                entry.insert(Link::open(self.backend, &model)?)
            }
        })
    }

    /// Closes a link on which an earlier connection may still be sending.
    pub fn discard(&mut self, index: usize) {
        self.open.remove(&index);
    }
}
