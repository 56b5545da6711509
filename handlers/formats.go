package handlers

import (
	"cmp"
	"encoding/base64"
	"io"
	"net/url"

	"github.com/a-h/templ"
	"github.com/labstack/echo/v4"

	"tidemark/internal/api"
	"tidemark/internal/records"
	"tidemark/internal/usererr"
	"tidemark/offsets/format"
	"tidemark/web"
)

// withFormats lets a page of records say which formats are chosen for its topic. What is wrong with the topic is the page's to say.
func withFormats(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) (err error) {
		frameOf(c).Formats, err = servicesOf(c).Records().Formats(c.Request().Context(), c.QueryParam("topic"))
		if err != nil && !usererr.Invalid.Is(err) && !usererr.Forbidden.Is(err) {
			return err
		}
		return next(c)
	}
}

func (s *server) formats(c echo.Context) error {
	trial, err := servicesOf(c).Records().TryFormats(c.Request().Context(), records.FormatChange{Topic: c.QueryParam("topic")}, false)
	return showFormats(c, trial, web.FormatsForm(trial.Stored), err)
}

func showFormats(c echo.Context, trial format.Trial, values url.Values, refusal error) error {
	page := func(form web.Form) templ.Component {
		return web.FormatsPage(trial, web.Form{Values: values, Err: form.Err})
	}
	switch {
	case refusal == nil:
		return render(c, page(web.Form{}))
	case usererr.Forbidden.Is(refusal):
		return refusal
	}
	return renderFormError(c, refusal, page)
}

// changeFormats previews some formats, or saves them.
func (s *server) changeFormats(c echo.Context) error {
	ctx, service, topic := c.Request().Context(), servicesOf(c).Records(), c.QueryParam("topic")
	stored, err := service.Formats(ctx, topic)
	if err != nil {
		return err
	}
	form, file, err := formWithDescriptor(c)
	if err != nil {
		return err
	}
	change, err := formatChangeOf(api.NewFormats{
		Topic: topic, Key: formatField(form, "key"), Value: formatField(form, "value"),
		Descriptor: file, DescriptorName: form.Get("sent_name"),
	})
	if err != nil {
		return showFormats(c, format.Trial{Stored: stored}, form, err)
	}
	var refusal error
	if form.Get("do") == "save" {
		if _, refusal = service.SetFormats(ctx, change); refusal == nil {
			return redirect(c, web.Link("./log", "topic", topic))
		}
	}
	trial, err := service.TryFormats(ctx, change, false)
	return showFormats(c, trial, form, cmp.Or(refusal, err))
}

// formatField puts together the fields of the key or the value, as format.Parse reads them.
func formatField(form url.Values, part string) string {
	text := form.Get(part+"_wrapper") + "+" + form.Get(part+"_encoding")
	if form.Get(part+"_encoding") == string(format.Protobuf) { // the field keeps its text when another encoding is picked
		text += ":" + form.Get(part)
	}
	return text
}

// formWithDescriptor reads the form and its descriptor file, which is nil if there is none. A browser does not send a file
// a second time, so after a preview or a refusal it travels in the field "sent".
func formWithDescriptor(c echo.Context) (form url.Values, file []byte, err error) {
	upload, header, err := c.Request().FormFile("descriptor")
	if err == nil && header.Size > format.MaxDescriptorSize {
		return nil, nil, format.ErrDescriptorTooLarge
	}
	form, formErr := formOf(c)
	switch {
	case formErr != nil:
		return nil, nil, formErr
	case err == nil:
		defer func() { _ = upload.Close() }()
		file, err = io.ReadAll(upload)
		form.Set("sent", base64.StdEncoding.EncodeToString(file))
		form.Set("sent_name", header.Filename)
		return form, file, err
	case form.Get("sent") == "":
		return form, nil, nil
	}
	if file, err = base64.StdEncoding.DecodeString(form.Get("sent")); err != nil {
		return nil, nil, usererr.Invalid.Errorf("The descriptor file was damaged on its way. Choose it again.")
	}
	return form, file, nil
}
