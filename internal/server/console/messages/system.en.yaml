nav.nodes: Nodes
nodes.lead: Every server and Go program that runs on this database. An HTTP worker counts under the node that it calls.
nodes.node: Host and process
nodes.queues: Queues worked
nodes.started: Started
nodes.seen: Last heard
nodes.alive: Alive
nodes.silent: Silent
nodes.empty: No node has reported yet
nodes.empty.advice: A node appears within five seconds of starting. If none does, see the server's log.

nav.log: Action log
log.what: Action
log.who: By
log.who.hint: A key's name
log.target: Target
log.target.hint: A job's ID, or a name
log.file: Configuration file
log.empty: Nobody has changed anything yet
log.empty.advice: Retry a job or pause a queue, here or through the API or a command, and this page will say who did.
action.retry_job: Retry job
action.cancel_job: Cancel job
action.discard_job: Discard job
action.bulk.retry: Retry jobs
action.bulk.run: Run jobs now
action.bulk.discard: Discard jobs
action.bulk.cancel: Cancel jobs
action.pause_queue: Pause queue
action.resume_queue: Resume queue
action.configure_queue: Change settings
action.set_schedule: Save schedule
action.delete_schedule: Delete schedule
action.create_key: Create key
action.revoke_key: Revoke key

nav.keys: API keys
keys.lead: Give each person and program a key of their own, so that the log can name them. The server's own admin key is not listed.
keys.new: New key
keys.name: Name
keys.name.hint: 'Who or what will use it, in letters, digits and . _ - :'
keys.scopes: Scopes
keys.scopes.hint: Such as enqueue:mail work:mail. A * stands for every queue.
keys.access.read: Read only
keys.access.admin: Admin
keys.access.custom: Chosen scopes, for a program
keys.create: Create key
keys.created: The key {{.Name}} is ready.
keys.created.advice: Copy it now, since it cannot be shown again.
keys.empty: There is only the admin key
keys.empty.advice: Create a read key for a colleague, or a narrow one for a worker.
keys.revoke: Revoke
keys.revoke.ask: Revoke the key {{.Name}}?
keys.revoke.effect: It stops working within three seconds, and whoever signed in with it is signed out. This cannot be undone.
done.revoked: The key is revoked.

nav.api: API reference
api.lead: Send JSON, with the key in an Authorization header. Ids are strings, durations are like "30s", and times are RFC 3339.
api.download: Download OpenAPI
api.scope: Needs the scope
api.open: Needs no key.
api.params: Parameters
api.body: Body
api.answer: Answer
api.required: required
api.errors: Errors
api.errors.lead: An error has this body, as in RFC 9457. After a 429 or 503, wait for as long as Retry-After says, and repeat the call.
