package handlers

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humaecho"
	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/internal/cluster"
	"tidemark/offsets/access"
	"tidemark/offsets/files"
	"tidemark/offsets/reset"
)

func (s *server) routeAPI(e *echo.Echo, bearer echo.MiddlewareFunc) {
	config := huma.DefaultConfig("Tidemark", "1")
	config.Info.Description = "See where Kafka consumer groups stand, and move them safely. " +
		"Every operation also takes the query parameter `cluster`."
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil // huma's docs page loads scripts from another host
	config.Transformers = append(config.Transformers, toAPIError)
	config.RejectUnknownQueryParameters = true
	config.Servers = []*huma.Server{{URL: strings.TrimSuffix(s.root(), "/") + api.Prefix}}
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	a := humaecho.NewV4WithGroup(e, e.Group(api.Prefix, bearer, s.acceptAPIBody), config)
	s.routeOperations(a)
	describeErrors(a.OpenAPI())
	describeStrategies(a.OpenAPI())
}

// The operations whose body is a file.
const (
	previewFilePath = "/plans/from-file"
	importPath      = "/snapshots/import"
)

func takesFile(path string) bool { return path == previewFilePath || path == importPath }

func (s *server) acceptAPIBody(next echo.HandlerFunc) echo.HandlerFunc {
	acceptJSON, acceptFile := s.uploads.accept(jsonBody)(next), needs(access.Operator)(s.uploads.accept(offsetFileBody)(next))
	return func(c echo.Context) error {
		if takesFile(strings.TrimPrefix(c.Path(), api.Prefix)) {
			return acceptFile(c)
		}
		return acceptJSON(c)
	}
}

// FileBody is the body of such an operation. Huma's RawBody would hold it in memory.
type FileBody struct{ content io.Reader }

// Resolve implements huma.Resolver.
func (f *FileBody) Resolve(ctx huma.Context) []error {
	f.content = ctx.BodyReader()
	return nil
}

// describeStrategies lists the registered strategies in the schema of a request for a plan, by which huma also checks it.
func describeStrategies(spec *huma.OpenAPI) {
	strategy := spec.Components.Schemas.Map()["PlanRequest"].Properties["strategy"]
	for _, definition := range reset.Definitions() {
		strategy.Enum = append(strategy.Enum, definition.Name)
	}
	strategy.PrecomputeMessages()
}

func (s *server) routeOperations(a huma.API) {
	const get, post = http.MethodGet, http.MethodPost
	operation(a, get, "/groups", "List groups", s.apiGroups)
	operation(a, get, "/group", "Get a group", s.apiGroup)
	operation(a, get, "/group/history", "Get the history of a group", s.apiHistory)
	operation(a, get, "/groups/gone", "List vanished groups", s.apiGoneGroups)
	operation(a, get, "/lag.csv", "Download lag per partition", s.apiLagSheet)

	operation(a, get, "/topics", "List topics", s.apiTopics)
	operation(a, post, "/topics", "Create a topic on a sandbox", s.apiCreateTopic)
	operation(a, get, "/topic", "Get a topic", s.apiTopic)
	operation(a, http.MethodDelete, "/topic", "Delete a topic on a sandbox", s.apiDeleteTopic)
	operation(a, get, "/records", "Read a page of records", s.apiRecords)
	operation(a, post, "/records", "Produce a record on a sandbox", s.apiProduce)
	operation(a, get, "/records/search", "Search or follow records", s.apiSearch)
	operation(a, get, "/batches", "Describe batches", s.apiBatches)
	operation(a, get, "/formats", "List chosen formats", s.apiFormats)
	operation(a, post, "/formats", "Choose the formats of a topic", s.apiSetFormats)
	operation(a, post, "/formats/try", "Try formats on a topic", s.apiTryFormats)

	operation(a, get, "/plans", "List plans", s.apiPlans)
	operation(a, post, "/plans", "Preview a plan", s.apiPreview)
	operation(a, post, previewFilePath, "Preview a plan from an offset file", s.apiPreviewFile)
	operation(a, get, "/plans/{id}", "Get a plan", s.apiPlan)
	operation(a, post, "/plans/{id}/revise", "Preview a plan afresh", s.apiRevise)
	operation(a, post, "/plans/{id}/apply", "Apply or queue a plan", s.apiSubmit)
	operation(a, post, "/plans/{id}/approve", "Approve a plan", s.apiApprove)
	operation(a, post, "/plans/{id}/cancel", "Cancel a plan", s.apiCancel)
	operation(a, get, "/plans/{id}/export", "Download the targets of a plan", s.apiExportPlan)
	operation(a, get, "/plans/{id}/follow-up", "Get the follow-up of a plan", s.apiFollowUp)
	operation(a, get, "/plans/{id}/records", "Read the records of a plan", s.apiPlanRecords)

	operation(a, get, "/snapshots", "List snapshots", s.apiSnapshots)
	operation(a, post, "/snapshots", "Take a snapshot", s.apiTakeSnapshot)
	operation(a, post, importPath, "Import an offset file", s.apiImportSnapshot)
	operation(a, get, "/snapshots/{id}", "Get a snapshot", s.apiSnapshot)
	operation(a, http.MethodDelete, "/snapshots/{id}", "Delete a snapshot", s.apiDeleteSnapshot)
	operation(a, post, "/snapshots/{id}/edit", "Save an edited copy of a snapshot", s.apiEditSnapshot)
	operation(a, get, "/snapshots/{id}/compare", "Compare a snapshot", s.apiCompare)
	operation(a, get, "/snapshots/{id}/export", "Download a snapshot", s.apiExportSnapshot)

	operation(a, get, "/audit", "List the audit log", s.apiAudit)
	operation(a, get, "/audit/feed", "Read the audit log as a feed", s.apiAuditFeed)
	operation(a, get, "/audit/{id}", "Get an audit entry", s.apiEntry)
	operation(a, get, "/audit.csv", "Download the audit log", s.apiAuditSheet)

	operation(a, get, "/shares", "List share links", s.apiShares)
	operation(a, post, "/shares", "Make a share link", s.apiShare)
	operation(a, http.MethodDelete, "/shares/{id}", "Revoke a share link", s.apiRevoke)
	operation(a, get, "/alerts", "List alerts with their rules and destinations", s.apiAlerts)
	operation(a, post, "/alerts/rules", "Add an alert rule", s.apiAddRule)
	operation(a, http.MethodPut, "/alerts/rules/{id}", "Replace an alert rule", s.apiReplaceRule)
	operation(a, http.MethodDelete, "/alerts/rules/{id}", "Delete an alert rule", s.apiDeleteRule)
	operation(a, post, "/alerts/rules/{id}/silence", "Silence an alert rule", s.apiSilence)
	operation(a, get, "/owners", "List owners", s.apiOwners)
	operation(a, post, "/owners", "Set the owner of some groups", s.apiSetOwner)
	operation(a, http.MethodPut, "/owners/{id}", "Replace an owner", s.apiReplaceOwner)
	operation(a, http.MethodDelete, "/owners/{id}", "Delete an owner", s.apiDeleteOwner)
	operation(a, get, "/destinations", "List destinations", s.apiDestinations)
	operation(a, post, "/destinations", "Add a destination", s.apiAddDestination)
	operation(a, http.MethodDelete, "/destinations/{id}", "Delete a destination", s.apiDeleteDestination)
	operation(a, post, "/destinations/{id}/test", "Send a test notice", s.apiTestDestination)
	operation(a, get, "/clusters", "List clusters", s.apiClusters)
	if s.demo == nil {
		operation(a, get, "/accounts", "List accounts", s.apiAccounts)
		operation(a, post, "/accounts", "Create an account", s.apiInvite)
		operation(a, post, "/accounts/{id}", "Change an account", s.apiChangeAccount)
		operation(a, get, "/tokens", "List your tokens", s.apiTokens)
		operation(a, post, "/tokens", "Create a token", s.apiCreateToken)
		operation(a, http.MethodDelete, "/tokens/{id}", "Revoke a token", s.apiRevokeToken)
	}
}

func operation[In, Out any](a huma.API, method, path, summary string, handle func(context.Context, *cluster.Services, *In) (*Out, error)) {
	op := huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"), Method: method, Path: path, Summary: summary,
		MaxBodyBytes: -1, BodyReadTimeout: -1, // the body has arrived, within the limits of acceptAPIBody
	}
	if takesFile(path) {
		file := &huma.MediaType{Schema: &huma.Schema{Type: huma.TypeString, Format: "binary"}}
		op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{echo.MIMEOctetStream: file}}
	}
	if out, isStreamed := any(new(Out)).(interface{ bodyType() reflect.Type }); isStreamed {
		body := &huma.MediaType{Schema: a.OpenAPI().Components.Schemas.Schema(out.bodyType(), true, "")}
		op.Responses = map[string]*huma.Response{"200": {Content: map[string]*huma.MediaType{echo.MIMEApplicationJSON: body}}}
	}
	huma.Register(a, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, callerOf(ctx).services, in)
		if err != nil {
			return nil, apiError(classifyError(ctx, path, err))
		}
		return out, nil
	})
}

// reply is an answer in JSON.
type reply[T any] struct{ Body T }

func fileResponse(download files.Download, err error) (*huma.StreamResponse, error) {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		c := humaecho.UnwrapV4(ctx)
		if err := sendFile(c, download, nil); err != nil {
			c.Error(err)
		}
	}}, err
}
