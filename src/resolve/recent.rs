//! What was worked out for one node, kept for the next, which mostly asks the same.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

/// The last question and its answer, for each subject. So it does not grow with the nodes, even if all differ.
pub struct Recent<Question, Answer>(Mutex<HashMap<String, (Question, Answer)>>);

impl<Question, Answer> Default for Recent<Question, Answer> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<Question: PartialEq, Answer: Clone> Recent<Question, Answer> {
    /// `work_out` must give the same answer whenever the subject and the question are the same.
    pub fn answer(&self, subject: &str, question: Question, work_out: impl FnOnce(&Question) -> Answer) -> Answer {
        let all = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, answer)) = all().get(subject).filter(|(last, _)| *last == question) {
            return answer.clone();
        }
        let answer = work_out(&question);
        all().insert(subject.to_owned(), (question, answer.clone()));
        answer
    }
}
