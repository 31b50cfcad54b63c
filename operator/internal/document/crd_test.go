package document

import (
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"sigs.k8s.io/yaml"

	"cacheproxy.dev/cacheproxy/config/crd"
)

func TestTheCRDsRulesCompileWithinTheCostBudget(t *testing.T) {
	var external apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crd.YAML, &external); err != nil {
		t.Fatal(err)
	}
	apiextensionsv1.SetDefaults_CustomResourceDefinition(&external)
	var definition apiextensions.CustomResourceDefinition
	if err := apiextensionsv1.Convert_v1_CustomResourceDefinition_To_apiextensions_CustomResourceDefinition(&external, &definition, nil); err != nil {
		t.Fatal(err)
	}
	for _, problem := range validation.ValidateCustomResourceDefinition(t.Context(), &definition) {
		t.Errorf("%s: %s", problem.Field, problem.Detail)
	}
}
