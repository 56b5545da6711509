package handlers

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/internal/usererr"
)

func apiError(status int, cause *usererr.Error) *api.Error {
	return &api.Error{Status: status, Message: cause.Message, Field: nonZero(cause.Field)}
}

// toAPIError is a huma.Transformer that gives huma's own refusals the shape of all others.
func toAPIError(ctx huma.Context, _ string, body any) (any, error) {
	refusal, isRefusal := body.(*huma.ErrorModel)
	if !isRefusal {
		return body, nil
	}
	ctx.SetHeader(echo.HeaderContentType, echo.MIMEApplicationJSON)
	if len(refusal.Errors) > 0 && refusal.Errors[0].Location != "" {
		field := fieldOf(refusal.Errors[0])
		return &api.Error{Status: refusal.Status, Field: &field, Message: field + ": " + refusal.Errors[0].Message}, nil
	}
	message := strings.ReplaceAll(refusal.Detail, "request body is required", "The request's body is empty.")
	return &api.Error{Status: refusal.Status, Message: message}, nil
}

// fieldOf names the parameter or field that huma has refused.
func fieldOf(detail *huma.ErrorDetail) string {
	_, field, _ := strings.Cut(detail.Location, ".") // after "body", "query" or "path"
	if _, missing, found := strings.Cut(detail.Message, "required property "); found {
		field = strings.TrimPrefix(field+"."+strings.TrimSuffix(missing, " to be present"), ".")
	}
	return cmp.Or(field, detail.Location)
}

// describeErrors has the OpenAPI document say what toAPIError sends, in place of huma's own errors.
func describeErrors(spec *huma.OpenAPI) {
	schemas := spec.Components.Schemas
	content := map[string]*huma.MediaType{echo.MIMEApplicationJSON: {Schema: schemas.Schema(reflect.TypeFor[api.Error](), true, "")}}
	for _, path := range spec.Paths {
		for _, op := range []*huma.Operation{path.Get, path.Post, path.Delete} {
			if op != nil {
				op.Responses["default"] = &huma.Response{Description: "Error", Content: content}
			}
		}
	}
	delete(schemas.Map(), "ErrorModel")
	delete(schemas.Map(), "ErrorDetail")
}
