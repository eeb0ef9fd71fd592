//! supertest's `request(app).get("/").expect(200, "ok")`, in which the type of an argument says what it checks.

use super::{Evaluator, Kind, Node};
use crate::facts::op::Op;

impl Evaluator<'_> {
    /// Gives the request, on which the chain goes on.
    pub(super) fn assert_response(&mut self, call: &Node) -> Option<Node> {
        let request = call.child(0).child(0);
        let is_link = call.child(0).is(Kind::Member, "expect") && request.kind == Kind::Call;
        if !is_link || !self.language.features().has_promises {
            return None;
        }
        let response = self.value(request);
        // The last argument may be the function that ends the test.
        let written = call.rest().split_last().filter(|(last, _)| self.is_given_function(last));
        let mut given = self.values(written.map_or(call.rest(), |(_, others)| others));
        let is_value: Vec<bool> = given.iter().map(|it| it.kind != Kind::Closure).collect();
        self.run_callbacks(&response, &mut given, "");
        let values: Vec<&Node> = given.iter().zip(is_value).filter(|it| it.1).map(|it| it.0).collect();
        let part = |name: &str| Node::new(Kind::Member, name, vec![response.clone()]);
        let expected = match values[..] {
            [status] if status.kind == Kind::Number => vec![(part("status"), status)],
            [status, body] if status.kind == Kind::Number => vec![(part("status"), status), (part("body"), body)],
            [name, value] => vec![(Node::new(Kind::Index, "", vec![part("headers"), name.clone()]), value)],
            [body] => vec![(part("body"), body)],
            _ => Vec::new(),
        };
        // The link alone is the assertion, so that an edit to another link does not reword it.
        let link = Node::list(call.rest().to_vec()).at(call.child(0).child(0).span.end..call.span.end);
        for (actual, wanted) in expected {
            let condition = match wanted.kind {
                Kind::Regex => Op::Matches.of([actual, wanted.clone()]),
                _ => Node::binary("==", actual, wanted.clone()),
            };
            self.perform(&condition, &link);
        }
        Some(response)
    }
}
