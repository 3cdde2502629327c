//! Who is woken when a mirror changes.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use phasegate_manifest::ObjectId;
use tokio::sync::Notify;

#[derive(Default)]
pub(crate) struct Audience(Mutex<Vec<Weak<Listener>>>);

/// It is in the audience until it is dropped.
pub(crate) struct Listener {
    changed: Arc<Notify>,
    /// `None` for every object.
    interests: Mutex<Option<HashSet<ObjectId>>>,
}

impl Audience {
    /// The listener has no interest yet.
    pub(crate) fn admit(&self, changed: &Arc<Notify>) -> Arc<Listener> {
        let listener =
            Arc::new(Listener { changed: changed.clone(), interests: Some(HashSet::new()).into() });
        let mut listeners = lock(&self.0);
        listeners.retain(|listener| listener.strong_count() > 0);
        listeners.push(Arc::downgrade(&listener));
        listener
    }

    /// Wakes those with an interest in an object, but not the one that the news comes from.
    pub(crate) fn tell(&self, id: &ObjectId, source: Option<&Listener>) {
        self.wake(|listener| {
            source.is_none_or(|source| !std::ptr::eq(source, listener))
                && lock(&listener.interests).as_ref().is_none_or(|ids| ids.contains(id))
        });
    }

    pub(crate) fn tell_all(&self) {
        self.wake(|_| true);
    }

    fn wake(&self, is_concerned: impl Fn(&Listener) -> bool) {
        let listeners = lock(&self.0);
        let concerned = listeners.iter().filter_map(Weak::upgrade).filter(|listener| is_concerned(listener));
        concerned.for_each(|listener| listener.changed.notify_one());
    }
}

impl Listener {
    pub(crate) fn heed(&self, id: &ObjectId) {
        if let Some(ids) = lock(&self.interests).as_mut().filter(|ids| !ids.contains(id)) {
            ids.insert(id.clone());
        }
    }

    pub(crate) fn heed_all(&self) {
        *lock(&self.interests) = None;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[test]
    fn news_wakes_only_the_others_who_have_looked_at_the_object() {
        let (audience, bells) = (Audience::default(), [(); 3].map(|()| Arc::new(Notify::new())));
        let [of_a, of_b, of_all] = bells.each_ref().map(|bell| audience.admit(bell));
        let [a, b] = ["a", "b"].map(|name| ObjectId::new("Namespace", None, name));
        let woken = || bells.each_ref().map(|bell| bell.notified().now_or_never().is_some());
        of_a.heed(&a);
        of_b.heed(&b);
        of_all.heed_all();

        audience.tell(&a, None);
        assert_eq!(woken(), [true, false, true]);
        audience.tell(&b, Some(&of_all));
        assert_eq!(woken(), [false, true, false]);
        drop(of_a);
        audience.tell_all();
        assert_eq!(woken(), [false, true, true]);
    }
}
