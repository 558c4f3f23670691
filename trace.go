package pawl

import (
	"context"
	"strings"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/pawl/pawl/internal/query"
)

// A job's trace is stored as its W3C traceparent, a space and its tracestate.
const (
	parentHeader = "traceparent"
	stateHeader  = "tracestate"
	maxTraceText = 600
)

func traceOf(ctx context.Context) query.Raw {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	text := carrier[parentHeader]
	if state := carrier[stateHeader]; state != "" && len(text)+len(state) < maxTraceText {
		text += " " + state
	}
	return query.Raw(text)
}

// Trace returns the W3C trace context in which the job was enqueued, if any. A
// handler's context already continues it.
func (l *Lease) Trace() (traceparent, tracestate string) {
	traceparent, tracestate, _ = strings.Cut(string(l.trace), " ")
	return traceparent, tracestate
}

func (l *Lease) continueTrace(ctx context.Context) context.Context {
	parent, state := l.Trace()
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{parentHeader: parent, stateHeader: state})
}

// startSpan begins a span for one call of a handler: a child of a lone job's
// enqueue, or linked to each of a batch's. Jobs with no trace cost nothing.
func startSpan(ctx context.Context, runs []*run) (context.Context, func(error)) {
	var links []trace.Link
	for _, r := range runs {
		if lease := r.lease; lease.trace != "" {
			links = append(links, trace.LinkFromContext(lease.continueTrace(context.Background())))
		}
	}
	if len(links) == 0 {
		return ctx, func(error) {}
	}
	first := runs[0].lease
	detail := attribute.Int("messaging.batch.message_count", len(runs))
	if len(runs) == 1 {
		ctx, links = first.continueTrace(ctx), nil
		detail = attribute.String("messaging.message.id", first.ID.String())
	}
	ctx, span := otel.Tracer("github.com/pawl/pawl").Start(ctx, "process "+first.Queue,
		trace.WithSpanKind(trace.SpanKindConsumer), trace.WithLinks(links...), trace.WithAttributes(
			attribute.String("messaging.system", "pawl"), attribute.String("messaging.destination.name", first.Queue), detail))
	return ctx, func(err error) {
		if v := verdictOf(err); v.isFailure() {
			span.SetStatus(codes.Error, firstLine(v.Error()))
		}
		span.End()
	}
}
