nav.group.engine: Engine
nav.group.system: System
frame.skip: Skip to content
frame.menu: Menu
frame.language: Language
frame.theme: Appearance
frame.theme.system: As the system
frame.theme.light: Light
frame.theme.dark: Dark
frame.read_only: Read only
frame.sign_out: Sign out
frame.outage.server: The server does not answer. This page is out of date, and will catch up when it does.
frame.outage.database: The database does not answer, so no job can be stored or started. This page is out of date, and will catch up when it does.
live.on: Live
live.held: Held while you work
live.off: Updates are off

sign_in: Sign in
sign_in.heading: Sign in to the console
sign_in.key: API key
sign_in.key.hint: An admin or read key. The server's own is in admin.key, in its data folder, unless PAWL_ADMIN_KEY sets it.
sign_in.link: 'Or get a one-time link on the server:'
sign_in.unknown: That key is not valid.
sign_in.scope: That key is for a program. The console needs an admin or read key.
sign_in.too_many: That key is not valid, and there have been too many wrong ones from this address.
sign_in.spent: That link has expired or has been used.
sign_in.ended: Your session has ended, so nothing was done. Sign in and try again.

error.home: Go to the overview
error.not_found: There is nothing here
error.not_found.advice: Check the address. Done and cancelled jobs are removed once their queue's retention has passed.
error.forbidden: This needs an admin key
error.forbidden.advice: You are signed in with a read key. Sign out, and sign in with an admin key.
error.cross_site: That request came from another site
error.cross_site.advice: Nothing was done. If you sent it from the console, make sure that your proxy passes the Host header on.
error.invalid: That request is not valid
error.invalid.advice: Nothing was done. Go back and check what you entered.
error.too_large: That is too large
error.too_large.advice: Nothing was done. A payload may have at most 1 MiB.
error.database: The database does not answer
error.database.advice: No job can be stored or started until it does. Run pawl check on the server to see why. This page tries again every five seconds.
error.unknown_outcome: The database did not answer
error.unknown_outcome.advice: The action may or may not have taken effect. Once the database is back, look before you repeat it.
error.internal: Something went wrong
error.internal.advice: The server's log says why.

form.save: Save
form.back: Go back
form.invalid: '{{.Reason}}.'
form.whole_number: Enter a whole number.
form.number: Enter a number.
form.duration: Enter a length of time such as 500ms, 30s, 5m, 1h30m or 7d.
form.rate: Enter a rate such as 100/s, 20/m or 10/30s.
form.json: This is not valid JSON.
form.name_taken: That name is taken.
form.in_file: The configuration file declares this, and will undo your changes at the next start. Change it there too.
done.saved: Saved.
done.deleted: Deleted.

copy: Copy
copied: Copied
download: Download
filter: Filter
filter.clear: Clear
search: Search by name
search.empty: Nothing matches
search.empty.advice: Check the spelling, or clear the search.
pager: Pages
pager.first: First page
pager.next: Next page
more: And {{.Count}} more.
json.cut: Only the first 16 KiB are shown.

unit.ms: '{{.Amount}} ms'
unit.s: '{{.Amount}} s'
unit.min: '{{.Amount}} min'
unit.h: '{{.Amount}} h'
unit.d: '{{.Amount}} d'
time.ago: '{{.Span}} ago'
time.in: in {{.Span}}
time.now: now
